package messages_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// Every way into the server follows these, so a change here changes who may do what.
func TestDeclarations(t *testing.T) {
	got := map[string][]string{}
	for _, d := range messages.Declarations() {
		kind := fmt.Sprintf("role %v %s %s", d.Role, map[bool]string{false: "reads", true: "writes"}[d.Writes], d.Owner)
		if d.Writes && d.Role == messages.RoleAdmin {
			require.Contains(t, messages.AuditKinds(), d.Audited, "declare %v with command", d.Request)
		}
		got[kind] = append(got[kind], d.Request.Name())
	}
	require.Equal(t, map[string][]string{
		"role lookup reads route": {"GetRoute"},
		"role read reads route": {
			"GetClusters", "GetMembers", "ListTopics", "GetStatus", "GetFleet", "FindTopics", "ExplainRoute",
			"ExplainGroup",
		},
		"role read reads audit":   {"ListAudit"},
		"role read reads clients": {"ListClients", "ListMissingTopics"},
		"role read reads health":  {"GetHealth"},
		"role read reads kv":      {"GetKV", "ListKV", "ListNamespaces"},
		"role read writes watch":  {"Watch", "Ack", "Unwatch"},
		"role broker writes route": {
			"RegisterBroker", "UnregisterBroker", "Heartbeat", "QueryDataVersion", "RegisterTopic",
		},
		"role admin writes route":   {"DeleteTopic", "WipeWritePerm", "AddWritePerm", "ForgetGroup"},
		"role admin writes kv":      {"PutKV", "DeleteKV", "WriteKV"},
		"role admin reads settings": {"GetSettings"},
		"role read reads controller": {
			"GetControllerMeta", "GetControllerStatus", "GetSyncState", "ListSyncStates", "ListHeard",
		},
		"role read writes controller":  {"ListMasters"},
		"role broker reads controller": {"GetNextID"},
		"role broker writes controller": {
			"ControllerHeartbeat", "ClaimID", "RegisterID", "AlterSyncSet", "ElectMaster",
		},
		"role admin writes controller": {"DesignateMaster", "CleanGroup", "ImportGroups", "RebuildGroup"},
		"role admin writes settings":   {"UpdateSettings"},
	}, got)
}

func TestWhatIsNotDeclaredHasNoDeclaration(t *testing.T) {
	type lookalike struct{ messages.GetRoute }
	for _, request := range []messages.Request{nil, (*messages.GetRoute)(nil), &lookalike{}} {
		declaration, declared := messages.DeclarationOf(request)
		require.False(t, declared, "%T", request)
		require.Zero(t, declaration)
	}
}
