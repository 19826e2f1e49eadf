package messages

import (
	"reflect"
	"slices"
)

// Role is what a caller may do. Each role includes those before it.
type Role int

// The roles.
const (
	RoleNone   Role = iota
	RoleLookup      // It has what producers and consumers ask for: the route of a topic that they name.
	RoleRead
	RoleBroker
	RoleAdmin
)

// String returns the role's name in an access file.
func (r Role) String() string {
	switch r {
	case RoleLookup:
		return "lookup"
	case RoleRead:
		return "read"
	case RoleBroker:
		return "broker"
	case RoleAdmin:
		return "admin"
	}
	return "none"
}

// Owner names the one actor that may change a piece of state. It is for this module's own use.
type Owner string

// The owners.
const (
	OwnerRoutes   Owner = "route"
	OwnerKV       Owner = "kv"
	OwnerSettings Owner = "settings"
	OwnerWatches  Owner = "watch"
	OwnerAudit    Owner = "audit"
	OwnerClients  Owner = "clients"
	OwnerHealth   Owner = "health"
	// OwnerController exists only with enableControllerInNamesrv.
	OwnerController Owner = "controller"
)

// Declaration is what the server knows of one type of request. It is for this module's own use. Every
// way into the server follows it, and refuses a request that has none.
type Declaration struct {
	Request, Reply reflect.Type // These are the structs, which travel as pointers.
	Role           Role         // It is the least that a caller needs.
	Owner          Owner        // It has the state that the request reads or writes.
	Writes         bool         // If not, the request is answered from published state.
	MayWait        bool         // It is a read that its owner may hold back, if it comes as a message.
	Long           bool         // The reply can be a long list, so only a few are built at once.
	Registers      bool         // It brings in a broker, which belongs to the sender's connection or actor.
	Audited        AuditKind    // It is the kind of entry that an operator's write leaves.
}

// NeedsOwner reports whether the owner itself must see the request. It is for this module's own use.
func (d Declaration) NeedsOwner() bool { return d.Writes || d.MayWait }

// Declarations returns the declaration of every request. It is for this module's own use.
func Declarations() []Declaration {
	return slices.Concat(
		brokerRequests, routeRequests, topicRequests, kvRequests, settingsRequests, watchRequests,
		statusRequests, fleetRequests, auditRequests, clientRequests, healthRequests, controllerRequests,
	)
}

// DeclarationOf returns a request's declaration. It is for this module's own use. It reports false for
// a nil pointer, and for a type that is not declared.
func DeclarationOf(request Request) (Declaration, bool) {
	declaration, declared := byPointerType[reflect.TypeOf(request)]
	if !declared || reflect.ValueOf(request).IsNil() {
		return Declaration{}, false
	}
	return declaration, true
}

var byPointerType = func() map[reflect.Type]Declaration {
	index := map[reflect.Type]Declaration{}
	for _, declaration := range Declarations() {
		index[reflect.PointerTo(declaration.Request)] = declaration
	}
	return index
}()

// read declares the request Q, with the reply R, as one that changes nothing.
func read[Q, R any](role Role, owner Owner) Declaration {
	return Declaration{Request: reflect.TypeFor[Q](), Reply: reflect.TypeFor[R](), Role: role, Owner: owner}
}

// write declares the request Q, with the reply R, as one that its owner carries out.
func write[Q, R any](role Role, owner Owner) Declaration {
	declaration := read[Q, R](role, owner)
	declaration.Writes = true
	return declaration
}

// command declares an operator's write. It compiles only if Q describes the change that it
// makes, so no command can stay out of the log and the audit trail.
func command[Q, R any, P interface {
	*Q
	describer
}](owner Owner) Declaration {
	declaration := write[Q, R](RoleAdmin, owner)
	declaration.Audited = P(new(Q)).change(nil).Kind
	return declaration
}

func (d Declaration) long() Declaration {
	d.Long = true
	return d
}

func (d Declaration) mayWait() Declaration {
	d.MayWait = true
	return d
}

func (d Declaration) registers() Declaration {
	d.Registers = true
	return d
}
