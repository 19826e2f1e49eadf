package messages

import "fmt"

// RefusalOf returns the audit entry for a request whose caller lacks the role for it. It is for this
// module's own use. It reports false for one that would have changed nothing, such as a read or a
// watch. The request may be only partly filled in.
func RefusalOf(request Request) (AuditEntry, bool) {
	declaration, isDeclared := DeclarationOf(request)
	if !isDeclared || !declaration.Writes || declaration.Role < RoleBroker {
		return AuditEntry{}, false
	}
	action, subject := describeAttempt(request)
	detail := fmt.Sprintf("%s needs the role %v", action, declaration.Role)
	return AuditEntry{Kind: AuditRefused, Subject: subject, Detail: detail}, true
}

// describeAttempt names a command by the kind of entry that it would have left.
func describeAttempt(request Request) (action, subject string) {
	switch r := request.(type) {
	case *RegisterBroker:
		return "a registration", r.Group
	case *UnregisterBroker:
		return "an unregistration", r.Group
	case *Heartbeat:
		return "a heartbeat", r.Group
	case *QueryDataVersion:
		return "a heartbeat", r.Group
	case *ControllerHeartbeat:
		return "a heartbeat to the controller", r.Group
	case *ClaimID:
		return "a claim to an id", r.Group
	case *RegisterID:
		return "a registration with the controller", r.Group
	case *AlterSyncSet:
		return "a change of the in-sync set", r.Group
	case *ElectMaster:
		return "an election", r.Group
	case *UpdateSettings: // Nobody has checked these, so they may hold a secret.
		return string(AuditSettings), ""
	case *ImportGroups: // Its groups are in a body that has not been read.
		return string(AuditImport), "controller"
	}
	change, _ := ChangeOf(request, nil)
	if change.Detail == "" {
		return string(change.Kind), change.Subject
	}
	return fmt.Sprintf("%s (%.100s)", change.Kind, change.Detail), change.Subject
}
