package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/actors/health"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

const (
	askAgainAfter = 250 * time.Millisecond
	// Running brokers find a new controller within 10 s, and a master then gets 35 s to show itself.
	confirmationTime = 50 * time.Second
)

// restoreJob is one run of namesrv restore.
type restoreJob struct {
	*cli.Controllers
	only               part
	replace            bool
	allowsOtherBrokers bool
	wait               time.Duration

	backup   *persistence.Backup
	progress cli.Progress
}

// target is what the set holds before the restore.
type target struct {
	kv     map[string]persistence.KV // The key is the address of each server that must be written to.
	groups []messages.SyncState
}

func newRestoreCommand() *cobra.Command {
	var job restoreJob
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Fill an empty set from a backup", Args: cli.Arguments(1, 1),
		Long: `Fill an empty set from a file that namesrv backup has written. FILE may be - for standard input.

Start the servers first, and leave the brokers running. It changes nothing if the file is
damaged or of another set, or if the set has data. If it is interrupted, run it again.`,
	}
	job.only.addFlag(cmd)
	cmd.Flags().BoolVar(&job.replace, "replace", false,
		"make KV that of the backup although the set has data; the controller keeps any groups that it has")
	cmd.Flags().BoolVar(&job.allowsOtherBrokers, "otherBrokers", false,
		"go on although no running broker is in the backup")
	cmd.Flags().DurationVar(&job.wait, "wait", 2*time.Minute, "how long to wait for the servers and their leaders")
	return cli.FleetCommand(cmd, func(ctx context.Context, c *cli.Controllers, args []string) (err error) {
		job.Controllers, job.progress.Cmd = c, cmd
		found, err := job.prepare(ctx, args[0])
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		parts := job.partsToWrite(found)
		if err := job.write(ctx, found, parts); errors.Is(err, messages.ErrDenied) {
			return err
		} else if err != nil {
			return fmt.Errorf("%w; run the same command again to finish", err)
		}
		if err := job.awaitGroups(ctx); err != nil {
			return err
		}
		return cli.Show(c.Output, summaryOf(parts), job.outcome(parts))
	})
}

func readBackup(path string, stdin io.Reader) (*persistence.Backup, error) {
	in := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // It was only read.
		in = file
	}
	backup, err := persistence.ReadBackup(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return backup, nil
}

// prepare makes every check that can be made before the first change.
func (j *restoreJob) prepare(ctx context.Context, path string) (found target, err error) {
	j.backup, err = readBackup(path, j.Cmd.InOrStdin())
	if errors.Is(err, persistence.ErrNoBackup) {
		err = fmt.Errorf("%w; an export goes to `namesrv kv import` or `namesrv controller restore`", err)
	}
	if err != nil {
		return found, err
	}
	switch {
	case j.only == onlyKV && j.backup.KV == nil, j.only == onlyController && len(j.backup.Groups) == 0:
		return found, fmt.Errorf("%s has nothing for --only %s", path, j.only)
	case j.only == onlyKV:
		j.backup.Groups = nil
	case j.only == onlyController:
		j.backup.KV = nil
	}
	for deadline := time.Now().Add(j.wait); ; {
		found, err = j.readTarget(ctx)
		if _, mayPass := errors.AsType[notYet](err); !mayPass || time.Now().After(deadline) {
			break
		}
		j.progress.Say("waiting: " + err.Error())
		kit.Pause(ctx, askAgainAfter)
		_ = j.Find(ctx) // The list has been checked.
	}
	if err != nil {
		return found, err
	}
	return found, errors.Join(j.checkSameSet(ctx), j.checkEmpty(found))
}

// notYet is an obstacle that passes once the servers have started.
type notYet struct{ error }

func (j *restoreJob) readTarget(ctx context.Context) (found target, err error) {
	if err := j.Refusal(); err != nil {
		return found, err
	}
	holders, err := kvHolders(j.Statuses)
	if errors.Is(err, cli.ErrNotOurs) && j.backup.KV != nil {
		return found, err
	}
	if err != nil && (j.backup.KV != nil || !j.HasNodes()) {
		return found, notYet{err}
	}
	if len(j.backup.Groups) > 0 {
		if found.groups, err = j.readGroups(ctx); err != nil {
			return found, err
		}
	}
	if j.backup.KV == nil {
		return found, nil
	}
	found.kv = map[string]persistence.KV{}
	for _, addr := range holders {
		if found.kv[addr], err = readSteadyKV(ctx, j.Servers, addr); err != nil {
			return found, fmt.Errorf("KV of %s: %w", addr, err)
		}
	}
	return found, nil
}

func (j *restoreJob) readGroups(ctx context.Context) ([]messages.SyncState, error) {
	if !j.HasNodes() {
		return nil, errors.New("the backup has a controller's groups, and these servers run no controller; " +
			"turn it on, name its nodes with -a, or add --only kv")
	}
	status, err := cli.AskLeader[*messages.ControllerStatus](ctx, j.Controllers, &messages.GetControllerStatus{})
	switch {
	case errors.Is(err, messages.ErrUnsupported):
		return nil, errors.New("the controller is Java's, which takes no backup; add --only kv")
	case errors.Is(err, messages.ErrDenied):
		return nil, err
	case err != nil:
		return nil, notYet{err}
	case !status.IsLeader && status.Raft != nil && status.Raft.Problem != "":
		return nil, notYet{fmt.Errorf("the controller has no leader; %s says: %s", status.Self, status.Raft.Problem)}
	case !status.IsLeader:
		return nil, notYet{errors.New("the controller has no leader that answers")}
	}
	return storedGroups(status), nil
}

// partsToWrite returns the backup without the parts that the set has already.
func (j *restoreJob) partsToWrite(found target) *persistence.Backup {
	parts := &persistence.Backup{Time: j.backup.Time}
	if len(found.groups) == 0 {
		parts.Groups = j.backup.Groups
	}
	for _, kv := range found.kv {
		isLacking := func(namespace string) bool { return kv[namespace] == nil }
		if !haveSameEntries(kv, j.backup.KV) || slices.ContainsFunc(j.emptyNamespaces(), isLacking) {
			parts.KV = j.backup.KV
		}
	}
	return parts
}

// emptyNamespaces returns those of the backup that have no key, since clients can tell an empty namespace from
// a missing one. It leaves out that of the drains, where any key would be recorded as a drain.
func (j *restoreJob) emptyNamespaces() (names []string) {
	for name, values := range j.backup.KV {
		if len(values) == 0 && name != messages.DrainedNamespace {
			names = append(names, name)
		}
	}
	return names
}

func (j *restoreJob) outcome(written *persistence.Backup) (lines cli.Table) {
	if written.KV != nil || len(written.Groups) > 0 {
		lines.Add("restored " + summaryOf(written).String())
	}
	if written.KV == nil && j.backup.KV != nil {
		lines.Add("KV was as in the backup already.")
	}
	if len(written.Groups) < len(j.backup.Groups) {
		lines.Add("The controller has the backup's groups already, and keeps its own state of them.")
	}
	return lines
}

// write fills the controller before KV, since nothing can fail over until then.
func (j *restoreJob) write(ctx context.Context, found target, parts *persistence.Backup) error {
	if parts.KV == nil {
		found.kv = nil
	}
	for addr := range found.kv {
		mark := messages.KVWrite{Namespace: messages.RestoreNamespace, Key: j.marker()}
		if err := j.change(ctx, addr, []messages.KVWrite{mark}); err != nil {
			return err
		}
	}
	if len(parts.Groups) > 0 {
		_, err := cli.AskLeader[*messages.Done](ctx, j.Controllers, &messages.ImportGroups{Groups: parts.Groups})
		if err != nil {
			return fmt.Errorf("the controller: %w", err)
		}
	}
	for addr, kv := range found.kv {
		delete(kv[messages.RestoreNamespace], j.marker())
		puts, deletes := changesFrom(kv, j.backup.KV)
		if !j.replace {
			deletes = nil
		}
		// No request makes a namespace, but one stays when its last key is deleted.
		var clears []messages.KVWrite
		for _, name := range j.emptyNamespaces() {
			puts = append(puts, messages.KVWrite{Namespace: name, Key: j.marker()})
			clears = append(clears, messages.KVWrite{Namespace: name, Key: j.marker(), Deletes: true})
		}
		unmark := messages.KVWrite{Namespace: messages.RestoreNamespace, Key: j.marker(), Deletes: true}
		// The deletions come first, to make room within maxKvBytes.
		if err := j.change(ctx, addr, deletes, puts, clears, []messages.KVWrite{unmark}); err != nil {
			return err
		}
	}
	j.awaitFollowers(ctx)
	return nil
}

// awaitFollowers gives the members of KV's group a moment to agree, so that a health check which follows finds
// the restore finished. Under other writes they may never be equal, which is no fault.
func (j *restoreJob) awaitFollowers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	status := func(api messages.API) (*messages.Status, error) { return api.GetStatus(ctx) }
	for {
		digests := map[uint64]bool{}
		answers, _ := cli.AskEach(j.Servers, status) // The list has been checked.
		for _, a := range answers {
			if a.Err == nil && a.Value.KV != nil {
				digests[a.Value.KVDigest] = true
			}
		}
		if len(digests) <= 1 || !kit.Pause(ctx, 50*time.Millisecond) {
			return
		}
	}
}

func (j *restoreJob) change(ctx context.Context, addr string, stages ...[]messages.KVWrite) error {
	if err := writeAll(ctx, j.Servers, addr, stages...); err != nil {
		return fmt.Errorf("KV of %s: %w", addr, err)
	}
	return nil
}

// awaitGroups waits until the brokers have confirmed the restored groups. A group whose brokers are down
// is confirmed when they start, so that is no failure of the restore.
func (j *restoreJob) awaitGroups(ctx context.Context) error {
	if len(j.backup.Groups) == 0 {
		return nil
	}
	for deadline := time.Now().Add(min(j.wait, confirmationTime)); ; kit.Pause(ctx, askAgainAfter) {
		groups, err := j.readGroups(ctx)
		if behind := groupsBehind(groups, j.backup.Groups); err == nil && len(behind) > 0 {
			return fmt.Errorf("KV is restored, but %w", errControllerHasGroups(behind))
		}
		waiting := slices.DeleteFunc(groups, func(g messages.SyncState) bool { return !g.Unconfirmed })
		if err == nil && len(waiting) == 0 {
			return nil
		}
		if err == nil {
			cause, _, _ := strings.Cut(strings.TrimPrefix(waiting[0].Obstacle, "unconfirmed: "), ";")
			err = fmt.Errorf("%s still unconfirmed, such as %s: %s",
				health.Count(len(waiting), "group"), waiting[0].Name, cause)
		}
		if time.Now().After(deadline) {
			j.progress.Say(err.Error() + "; until then it gets no elections, and `namesrv health` fails")
			return nil
		}
		j.progress.Step("waiting: " + err.Error())
	}
}
