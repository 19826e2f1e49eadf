package messages

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// ProblemKind names a kind of problem. Metrics and scripts depend on these names.
type ProblemKind string

// The kinds of problem. [AllProblems] says what each means.
const (
	ProblemServerDown         ProblemKind = "server-down"
	ProblemNotReady           ProblemKind = "not-ready"
	ProblemDiskFails          ProblemKind = "disk-fails"
	ProblemKVNoLeader         ProblemKind = "kv-no-leader"
	ProblemNodeDown           ProblemKind = "controller-node-down"
	ProblemControllerNoLeader ProblemKind = "controller-no-leader"
	ProblemRestoreUnfinished  ProblemKind = "restore-unfinished"
	ProblemStale              ProblemKind = "stale"
	ProblemUnconfirmed        ProblemKind = "unconfirmed"
	ProblemNoMaster           ProblemKind = "no-master"
	ProblemLost               ProblemKind = "lost"
	ProblemLacksTopics        ProblemKind = "lacks-topics"
	ProblemRivalMasters       ProblemKind = "rival-masters"
	ProblemStranded           ProblemKind = "stranded-topics"
	ProblemRefused            ProblemKind = "broker-refused"
	ProblemNotAMember         ProblemKind = "broker-not-a-member"
	ProblemFilesFail          ProblemKind = "files-not-in-force"

	ProblemKVNotWhole         ProblemKind = "kv-not-whole"
	ProblemControllerNotWhole ProblemKind = "controller-not-whole"
	ProblemDisagreement       ProblemKind = "disagreement"
	ProblemNoFailover         ProblemKind = "no-failover"
	ProblemDiskNearlyFull     ProblemKind = "disk-nearly-full"
	ProblemDiskSlow           ProblemKind = "disk-slow"
	ProblemDenied             ProblemKind = "broker-denied"
	ProblemOutranked          ProblemKind = "broker-outranked"
	ProblemSecondHand         ProblemKind = "second-hand"
	ProblemUnheard            ProblemKind = "unheard"
	ProblemSilent             ProblemKind = "silent"
	ProblemUnmapped           ProblemKind = "unmapped"
	ProblemStrangers          ProblemKind = "strangers"
	ProblemDrained            ProblemKind = "drained"
	ProblemWiped              ProblemKind = "wiped"
	ProblemCold               ProblemKind = "cold"
	ProblemUnchecked          ProblemKind = "unchecked"
)

// Severity says how urgent a [Problem] is.
type Severity string

// The severities.
const (
	SeverityFailure Severity = "failure" // A server or some service is lost now.
	SeverityWarning Severity = "warning"
)

// Area is the view of the console that has more about a [Problem].
type Area string

// The areas.
const (
	AreaServer     Area = ""
	AreaBrokers    Area = "brokers"
	AreaPeers      Area = "peers"
	AreaController Area = "controller"
)

// Problem is one kind of thing that is wrong, and every case of it.
type Problem struct {
	Kind     ProblemKind `json:"kind"`
	Severity Severity    `json:"severity"`
	Area     Area        `json:"view,omitempty"`
	Text     string      `json:"text"`
	Remedy   string      `json:"remedy"`
	Cases    []Case      `json:"cases"`
}

// Case is one thing that has a [Problem].
type Case struct {
	// Subject names what has the problem, such as a group. In a [ServerHealth] it is empty for that server itself.
	Subject string `json:"subject"`
	Detail  string `json:"detail,omitempty"`
	// IsSecondHand says that a peer may know more, since only it has heard the broker.
	IsSecondHand bool `json:"secondHand,omitempty"`
	// Command mends this case, if one does. It is quoted for a shell, and lacks only -n.
	Command string `json:"command,omitempty"`
	// SeenBy names the servers that report the case, unless all of them do, or the subject itself.
	SeenBy []string `json:"seenBy,omitempty"`
}

// AllProblems returns every kind of problem, with no cases. The most urgent comes first.
func AllProblems() []Problem { return slices.Clone(allProblems) }

const (
	lostMajorityRemedy = "Start any servers that are down. A new one waits until the others list it. " +
		"Only if most have lost their folders, run `namesrv recover -c FILE` on each in turn, while it is stopped."
	notWholeRemedy = "Mend what is named. A new member needs a few seconds, and all servers need the same "
)

var allProblems = []Problem{
	failure(ProblemServerDown, AreaPeers, "Servers that cannot be reached",
		"Start each, or mend the network. `namesrv check -c FILE` says why one does not start."),
	failure(ProblemNotReady, AreaServer, "Servers that are not ready",
		"Give one that is starting a few seconds. Otherwise its log says more."),
	failure(ProblemDiskFails, AreaServer, "Servers that cannot write to their data folder",
		"Make room there, or mend the disk. Restart a server whose data is read-only or deleted."),
	failure(ProblemKVNoLeader, AreaPeers, "Servers that know no leader for KV, and so take no changes to it",
		lostMajorityRemedy),
	failure(ProblemNodeDown, AreaController, "Nodes of the controller that cannot be reached",
		"Start each, or mend the network."),
	failure(ProblemControllerNoLeader, AreaController,
		"Nodes of the controller that know no leader, and so elect nobody", lostMajorityRemedy),
	failure(ProblemRestoreUnfinished, AreaServer, "A restore has not finished",
		"If it was interrupted, run `namesrv restore FILE` again."),
	failure(ProblemStale, AreaController, "Groups that get no elections, since their state is lost or stale",
		"Run `namesrv restore FILE` on an empty set, or else `namesrv controller rebuild`."),
	failure(ProblemUnconfirmed, AreaController, "Groups that get no elections until all their brokers have been heard",
		"Start their brokers. If one is gone for good, or has lost its store, run `namesrv controller rebuild`."),
	failure(ProblemNoMaster, AreaBrokers, "Groups with no master, which take no messages",
		"Start the master. With a controller, `namesrv controller status` says why no slave is elected."),
	failure(ProblemLost, AreaBrokers, "Groups that have lost their last broker in the past hour",
		"Start their brokers. For a group that is gone for good, run `namesrv drain GROUP --force` "+
			"and `namesrv decommission GROUP`."),
	failure(ProblemLacksTopics, AreaBrokers, "Groups whose new master lacks topics, and refuses their messages",
		"Create those topics again with `mqadmin updateTopic`."),
	failure(ProblemRivalMasters, AreaBrokers, "Groups whose brokers take id 0 in turn",
		"Give one of them another brokerName or brokerId."),
	failure(ProblemStranded, AreaBrokers, "Drains that leave topics with no writable group",
		"End the drain, or give those topics another group with `mqadmin updateTopic`."),
	failure(ProblemRefused, AreaBrokers, "Brokers whose registration was refused in the last minute",
		"Raise the limit that is named, or correct the broker."),
	failure(ProblemNotAMember, AreaController, "Brokers that the controller has not made members, so they get no role",
		"Stop one that was removed on purpose. Otherwise rebuild its group."),
	failure(ProblemFilesFail, AreaServer, "Servers whose changed files are not in force, so that a start would fail",
		"Run `namesrv check -c FILE` there, and correct what it names."),

	warning(ProblemKVNotWhole, AreaPeers, "Servers that find KV's group incomplete",
		notWholeRemedy+"peers and replicateKv."),
	warning(ProblemControllerNotWhole, AreaController, "Nodes that find the controller incomplete",
		notWholeRemedy+"controllerDLegerPeers."),
	warning(ProblemDisagreement, AreaPeers, "Servers that have other routes or KV than the rest",
		"`namesrv diff` shows how. For routes, list every server in each broker's namesrvAddr. "+
			"For KV, use `namesrv kv put` or `namesrv kv delete`."),
	warning(ProblemNoFailover, AreaController, "Groups that could not fail over now",
		"Start a slave, and let it catch up. `namesrv controller status` shows who is in sync."),
	warning(ProblemDiskNearlyFull, AreaServer, "Servers whose disk is nearly full", "Make room there."),
	warning(ProblemDiskSlow, AreaServer, "Servers whose disk has taken over a second to answer",
		"Look at the load on that disk. Routing goes on meanwhile."),
	warning(ProblemDenied, AreaBrokers, "Hosts whose brokers were denied access in the last minute",
		"If one is yours, give it the role broker in the accessFile, or add it to trustedNetworks."),
	warning(ProblemOutranked, AreaBrokers, "Brokers turned away in the last minute, since another holds their id",
		"Restart a former master, so that it becomes a slave. Otherwise give the broker another brokerId."),
	warning(ProblemSecondHand, AreaBrokers, "Brokers that a server knows only through a peer",
		"Give a server that has just started 30 s. Otherwise list every server in the broker's namesrvAddr."),
	warning(ProblemUnheard, AreaBrokers, "Brokers not heard from since a restart, or since a peer was lost",
		"Give them 30 s. One that is down leaves the routes at its timeout."),
	warning(ProblemSilent, AreaBrokers, "Brokers that are silent, and will soon be evicted",
		"Look at the broker and its network."),
	warning(ProblemUnmapped, AreaBrokers, "Brokers that the addressFile does not map", "Add them to that file."),
	warning(ProblemStrangers, AreaServer, "Callers from outside trustedNetworks, which may only look up routes",
		"If one is yours, add it to trustedNetworks and restart."),
	warning(ProblemDrained, AreaBrokers, "Drained groups", "End each drain when its work is done."),
	warning(ProblemWiped, AreaBrokers, "Groups whose write permission is wiped",
		"Give it back with `mqadmin addWritePerm -b GROUP`."),
	warning(ProblemCold, AreaServer, "Servers that have just started without routes, and may lack some brokers",
		"Wait. Brokers register within 30 s, and this ends after waitSecondsForService."),
	warning(ProblemUnchecked, AreaServer, "Servers that could be checked only in part",
		"Upgrade one that is Java's or of an earlier release. Name a controller that runs alone with -a. "+
			"Otherwise ask again."),
}

func failure(kind ProblemKind, area Area, text, remedy string) Problem {
	return Problem{Kind: kind, Severity: SeverityFailure, Area: area, Text: text, Remedy: remedy}
}

func warning(kind ProblemKind, area Area, text, remedy string) Problem {
	return Problem{Kind: kind, Severity: SeverityWarning, Area: area, Text: text, Remedy: remedy}
}

// Problems has each kind once at most, in the order of [AllProblems].
type Problems []Problem

// Add adds a case of one of this release's kinds.
func (p *Problems) Add(kind ProblemKind, c Case) { p.AddTo(allProblems[rankOf(kind)], c) }

// AddTo adds a case to the kind that is described, which may be one that only a later release knows. The
// description's own cases are ignored.
func (p *Problems) AddTo(described Problem, c Case) {
	if i := slices.IndexFunc(*p, func(listed Problem) bool { return listed.Kind == described.Kind }); i >= 0 {
		(*p)[i].Cases = append((*p)[i].Cases, c)
		return
	}
	described.Cases = []Case{c}
	*p = append(*p, described)
	slices.SortStableFunc(*p, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), rankOf(a.Kind)-rankOf(b.Kind))
	})
}

func rankOf(kind ProblemKind) int {
	return slices.IndexFunc(allProblems, func(p Problem) bool { return p.Kind == kind })
}

// Cases returns the cases of one kind of problem.
func (p *Problems) Cases(kind ProblemKind) []Case {
	for _, problem := range *p {
		if problem.Kind == kind {
			return problem.Cases
		}
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[\w.:@/][\w.:@/%+-]*$`)

// ShellWord quotes a name that may come from a broker, so that a command can be pasted safely. It is
// for this module's own use.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
