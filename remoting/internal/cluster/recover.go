package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/actor-namesrv/namesrv/actors/health"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
)

// finding is what a stopped member learns of its group from the servers that are running.
type finding int

const (
	isEmpty       finding = iota // The member has nothing from any group.
	hasMajority                  // Its group needs no recovery.
	isReplaced                   // The recovery has been made from another member.
	isBehind                     // The majority is lost, and another member has more.
	isBestLeft                   // The majority is lost, and no member that answers has more.
	isUnsure                     // The majority may only be down.
	isUnconnected                // The others have formed a group that has nothing to do with this one.
)

// findRecovery also returns the address of the server that the finding is about, if there is one. others has
// what was found at each listed address, among which is this member's own.
func findRecovery(own messages.RaftPosition, others []server) (finding, string) {
	if own.Group == "" {
		return isEmpty, ""
	}
	result, about := isBestLeft, ""
	present, voters := 0, 0
	if own.Index > 0 { // A replacement may have copied the group's KV, and still is no member.
		present++
	}
	for _, other := range others {
		if other.answering() == "" || other.status.Group == "" {
			continue
		}
		switch status := other.status; {
		case isSuccessor(status.Group, own.Group):
			return isReplaced, other.addr
		case isSuccessor(own.Group, status.Group): // It has yet to be recovered.
		case status.Group != own.Group:
			result, about = isUnconnected, other.addr
		case status.Role == messages.RaftLeader || status.Role == messages.RaftFollower:
			present, voters = present+1, max(voters, status.Voters)
			if status.LastIndex > own.Index && result == isBestLeft {
				result, about = isBehind, other.addr
			}
		}
	}
	if voters > 0 && 2*present > voters {
		return hasMajority, ""
	}
	silent := len(slices.DeleteFunc(slices.Clone(others), func(s server) bool { return s.isLive })) - 1
	if own.Index > 0 && silent > 0 && 2*(present+silent) > cmp.Or(voters, len(others)) {
		return isUnsure, survey{others: others}.where(isDown)
	}
	return result, about
}

// recovery is what to do for one group. Its error keeps the other group from being changed too.
type recovery func() (Recovered, error)

// Recovered is what has come of one group.
type Recovered struct {
	IsController bool // Otherwise it is KV's group.
	HasChanged   bool
	Outcome      string // It is meant for the operator.
}

func changed(outcome string) Recovered { return Recovered{HasChanged: true, Outcome: outcome} }

func leaveAlone(why string) recovery {
	return func() (Recovered, error) { return Recovered{Outcome: why}, nil }
}

const stillWhole = "it has not lost its majority, and is left as it is."

// nothingIn names the place, so that a survivor with a mistyped path is not taken for done.
func nothingIn(path string) string {
	return "there is no state in " + path + ". If this server is a survivor, check its settings."
}

// Recover is for a stopped server, after a lost majority. It decides for both groups before it changes either.
func Recover(ctx context.Context, settings *messages.Settings, dialer *outbound.Dialer) (done []Recovered, err error) {
	const controllerName = "The controller"
	var names []string
	var steps []recovery
	_, missing := os.Stat(filepath.Dir(settings.KVConfigPath))
	var store *persistence.Store
	if !errors.Is(missing, fs.ErrNotExist) { // Opening would make the folder, perhaps for the wrong user.
		if store, err = persistence.Open(settings.KVConfigPath); errors.Is(err, persistence.ErrInUse) {
			return nil, errors.New("the server is running; stop it first")
		} else if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, store.Close()) }()
	}
	if settings.ReplicateKV {
		step, err := planForKV(ctx, settings, store, dialer)
		if err != nil {
			return nil, fmt.Errorf("KV: %w", err)
		}
		names, steps = append(names, "KV"), append(steps, step)
	}
	if settings.EnableControllerInNamesrv {
		step, err := planForController(ctx, settings, dialer)
		if err != nil {
			return nil, fmt.Errorf("the controller: %w", err)
		}
		names, steps = append(names, controllerName), append(steps, step)
	}
	for i, step := range steps {
		group, err := step()
		if err != nil {
			return done, fmt.Errorf("%s: %w", names[i], err)
		}
		group.IsController = names[i] == controllerName
		done = append(done, group)
	}
	return done, nil
}

// planForKV detaches every member, since the new group finds by itself which of them has the latest KV.
func planForKV(
	ctx context.Context, settings *messages.Settings, store *persistence.Store, dialer *outbound.Dialer,
) (recovery, error) {
	nothing := nothingIn(filepath.Dir(settings.KVConfigPath))
	if store == nil {
		return leaveAlone(nothing), nil
	}
	if _, _, err := store.LoadKV(); err != nil {
		return nil, err
	}
	others, err := askOthers(ctx, dialer, settings.PeerAddresses(), &messages.GetStatus{})
	if err != nil {
		return nil, err
	}
	membership := store.Membership()
	found, about := findRecovery(messages.RaftPosition{Group: membership.Group, Index: membership.Applied}, others)
	switch found {
	case hasMajority:
		return leaveAlone(stillWhole), nil
	case isUnconnected, isUnsure:
		return nil, refusalOf(found, about)
	}
	return func() (Recovered, error) {
		kv, _, err := store.Detach()
		switch {
		case found == isReplaced:
			return changed("this server joins the group of " + about + ", and keeps a copy of its own KV."), err
		case found == isEmpty && kv.Count() == 0:
			return Recovered{Outcome: nothing}, err
		}
		return changed(fmt.Sprintf("detached, with %s. A new group forms from the latest KV "+
			"once every listed server has been recovered and runs.", health.Count(kv.Count(), "key"))), err
	}, nil
}

// planForController goes on from one node alone. Each of the others must then join with no log.
func planForController(ctx context.Context, settings *messages.Settings, dialer *outbound.Dialer) (recovery, error) {
	f, err := findFolder(settings)
	if err != nil || f.member == "" {
		return leaveAlone(nothingIn(f.path)), err
	}
	var own messages.RaftPosition
	if err := catchDamage(f.logPath(), func() (err error) {
		own, err = positionOf(f.logPath())
		return err
	}); err != nil {
		return nil, err
	}
	layout, _ := settings.ControllerLayout() // The folder has been found with it.
	var addresses []string
	for _, node := range layout.Nodes {
		addresses = append(addresses, node.Addr)
	}
	others, err := askOthers(ctx, dialer, addresses, &messages.GetControllerStatus{Brief: true})
	if err != nil {
		return nil, err
	}
	switch found, about := findRecovery(own, others); found {
	case isEmpty:
		return leaveAlone(nothingIn(f.path)), nil
	case hasMajority:
		return leaveAlone(stillWhole), nil
	case isUnconnected, isUnsure:
		return nil, refusalOf(found, about)
	case isReplaced:
		return f.setAside("this node joins the controller of " + about), nil
	case isBehind:
		return f.setAside(about + " has later changes, so this node joins it once that has been recovered"), nil
	}
	return func() (Recovered, error) {
		const done = "it goes on from this node's state. A group gets elections once all its brokers are heard."
		return changed(done), DetachController(settings)
	}, nil
}

func refusalOf(found finding, about string) error {
	if found == isUnsure {
		return errors.New("nothing was changed, since the majority may only be down: there is no answer from " + about +
			", one of which is this server; start the others, with empty folders if theirs are lost, " +
			"or take them off the list")
	}
	return errors.New("nothing was changed, since " + about + " is in a group that was formed without this server's " +
		"state; to keep this state, stop the other servers and empty their folders; to give it up, empty this one's")
}

func (f folder) setAside(why string) recovery {
	parent, name := filepath.Split(f.path)
	aside := filepath.Join(parent, "before-"+time.Now().UTC().Format("20060102-150405-")+name)
	return func() (Recovered, error) {
		return changed(why + ". Its own state is kept in " + aside + "."), os.Rename(f.path, aside)
	}
}

// askOthers fails if a server refuses the question, since that one may well be in a sound group.
func askOthers(
	ctx context.Context, dialer *outbound.Dialer, addresses []string, request messages.Request,
) ([]server, error) {
	others, refusals := make([]server, len(addresses)), make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, addr := range addresses {
		asking.Go(func() {
			reply, err := (&link{addr: addr, dialer: dialer}).askApart(ctx, request)
			others[i] = server{addr: addr, isLive: err == nil}
			switch status := reply.(type) {
			case *messages.Status:
				others[i].status = status.KV
			case *messages.ControllerStatus:
				others[i].status = status.Raft
			}
			if errors.Is(err, messages.ErrDenied) {
				refusals[i] = fmt.Errorf("%s: %w", addr, err)
			}
		})
	}
	asking.Wait()
	return others, errors.Join(refusals...)
}
