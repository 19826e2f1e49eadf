package migrate

import (
	"os"
	"os/user"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// The subjects of the entries.
const subjectKV, subjectController = "kv", "controller"

// recordChange puts a change to a stopped server's folder in its audit trail. The change has been made,
// so a failure here is not one of the command.
func recordChange(cmd *cobra.Command, kvConfigPath string, kind messages.AuditKind, subject, detail string) {
	entry := messages.AuditEntry{Kind: kind, Subject: subject, Detail: detail, Caller: localUser()}
	store, err := persistence.Open(kvConfigPath)
	if err == nil {
		defer func() { _ = store.Close() }() // The lock also ends with the process.
		err = backend.AppendToAudit(store, entry)
	}
	if err != nil {
		cmd.PrintErrln("namesrv: warning:", err)
	}
}

func localUser() string {
	if account, err := user.Current(); err == nil {
		return "user " + account.Username
	}
	return "user " + strconv.Itoa(os.Getuid()) // A container's user may have no name.
}
