//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

func TestSameRepliesAsJavasController(t *testing.T) {
	const histories, steps = 20, 150
	ourPort, javaPort := freePorts(t, 1), freePorts(t, 1)
	startOurs(t, append(controllerSettings(t.TempDir(), 0, ourPort), "notifyBrokerRoleChanged=false")...)
	// Java's scan holds elections of its own, at times that a history cannot know.
	release(t, "5").startNameServer(append(controllerSettings(t.TempDir(), 0, javaPort),
		"notifyBrokerRoleChanged=false", "scanInactiveMasterInterval=3600000")...)
	ours, java := controllerAt(t, ourPort), controllerAt(t, javaPort)
	ours.awaitLeader()
	java.awaitLeader()
	p := &pair{t: t, ours: &nameServer{Client: ours.connect(0)}, java: &nameServer{Client: java.connect(0)}}
	for p.seed = range uint64(histories) {
		h := &groupHistory{pair: p, random: rand.New(rand.NewPCG(p.seed, 14)), name: fmt.Sprint("g", p.seed)}
		for range steps {
			h.step()
		}
	}
	t.Logf("%d replies were the same", p.compared)

	t.Run("restore", func(t *testing.T) { restoreToJava(t, java) })
}

// groupHistory sends random requests about one group to both controllers. It avoids the deliberate differences
// in docs/compatibility.md. Its master never dies, since Java's controller notices that only after a delay.
type groupHistory struct {
	*pair
	random *rand.Rand
	name   string
	offset int64
}

func (h *groupHistory) mostly(usual int64) int64 {
	if h.random.IntN(8) == 0 {
		return usual + 1
	}
	return usual
}

func (h *groupHistory) step() {
	states, err := h.ours.ListSyncStates(h.t.Context(), h.name)
	must(h.t, err)
	g, id := append(states.Groups, messages.SyncState{})[0], 1+h.random.Int64N(5)
	member, addr := g.Member(id), fmt.Sprint("127.0.0.1:", id)
	next, err := h.ours.GetNextID(h.t.Context(), "c", h.name)
	must(h.t, err)

	switch h.random.IntN(8) {
	case 0:
		if member.ID != 0 || id == next.NextID || len(g.Members) == 0 { // Ours differs if an id is skipped.
			h.ask(&messages.ClaimID{
				Cluster: "c", Group: h.name, ID: id, CheckCode: fmt.Sprint(addr, ";", h.random.IntN(2)),
			})
		}
		h.ask(&messages.ClaimID{
			Cluster: "c", Group: h.name, ID: min(next.NextID, 4),
			CheckCode: fmt.Sprint("127.0.0.1:", min(next.NextID, 4), ";0"),
		})
	case 1:
		if id != g.MasterID {
			h.ask(&messages.RegisterID{Cluster: "c", Group: h.name, ID: id, Addr: addr})
		}
	case 2:
		h.offset++
		if member.ID != 0 {
			h.ask(&messages.ControllerHeartbeat{
				Cluster: "c", Group: h.name, Addr: addr, ID: id, MaxOffset: h.offset, Timeout: time.Hour,
			})
		}
	case 3:
		if g.MasterEpoch > 0 || member.Alive || len(g.Members) == 0 {
			h.ask([]messages.Request{
				&messages.ElectMaster{Cluster: "c", Group: h.name, ID: id},
				&messages.DesignateMaster{Cluster: "c", Group: h.name, ID: id},
			}[h.random.IntN(2)])
		}
	case 4, 5, 6:
		h.alterSet(g)
	default:
		if member.Alive || len(g.Members) == 0 { // Both refuse these.
			h.ask(&messages.CleanGroup{Cluster: "c", Group: h.name, IDs: []int64{id}})
		}
	}
	h.ask(&messages.GetNextID{Cluster: "c", Group: h.name})
	h.ask(&messages.GetSyncState{Group: h.name})
	h.ask(&messages.ListSyncStates{Groups: []string{h.name, "unknown"}})
}

func (h *groupHistory) alterSet(g messages.SyncState) {
	var set []int64
	for _, m := range g.Members {
		if m.ID == g.MasterID && h.random.IntN(8) > 0 || h.random.IntN(2) == 0 {
			set = append(set, m.ID)
		}
	}
	if h.random.IntN(10) == 0 { // This is the only fault, since Java names just the first that it meets.
		set = []int64{9}
	}
	h.ask(&messages.AlterSyncSet{
		Group: h.name, MasterID: h.mostly(cmp.Or(g.MasterID, 1)), Set: set,
		MasterEpoch: int32(h.mostly(int64(g.MasterEpoch))), SetEpoch: int32(h.mostly(int64(g.SetEpoch))),
	})
}

// restoreToJava restores groups to Java's controller, one of each shape that the command treats differently. The
// command itself checks what Java then holds.
func restoreToJava(t *testing.T, java *controller) {
	shape := func(name string, ids []int64, master int64, epoch int32, set ...int64) messages.SyncState {
		g := messages.SyncState{
			Name: name, Cluster: "c", NextID: slices.Max(ids) + 1, MasterID: master, MasterEpoch: epoch, Set: set,
			SetEpoch: 2 * epoch,
		}
		for _, id := range ids {
			g.Members = append(g.Members, messages.SyncMember{ID: id, Addr: fmt.Sprint("127.0.0.1:", id)})
		}
		return g
	}
	export := filepath.Join(t.TempDir(), "export.json")
	must(t, persistence.WriteControllerExport(export, []messages.SyncState{
		shape("never-elected", []int64{1}, 0, 0), shape("alone", []int64{1}, 1, 5, 1),
		shape("first", []int64{1, 2}, 1, 1, 1, 2),
		shape("second", []int64{1, 2}, 2, 2, 2), shape("gaps", []int64{2, 5}, 5, 9, 2, 5),
		shape("masterless", []int64{1, 2}, 0, 4, 2),
	}))
	start(t, exec.Command(binary, "controller", "restore", export, "-a", java.String())).await("restored 6 groups")
}
