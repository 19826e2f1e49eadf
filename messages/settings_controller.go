package messages

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Without one of Java's lists, a controller's node has its port this much above its name server's.
const controllerPortOffset = 2

// ControllerLayout is what the controller's settings say of its nodes. It is for this module's own
// use.
type ControllerLayout struct {
	Name string // The name that the nodes have in common.
	// Self is this node. It is zero if the nodes are the peers, since each then finds itself by asking.
	Self    ControllerNode
	Nodes   []ControllerNode // They include this node.
	Port    int              // This node listens on it.
	IsJRaft bool             // The settings are those of Java's other kind of controller.
}

// NodesArePeers reports whether the nodes are taken from the setting peers.
func (l ControllerLayout) NodesArePeers() bool { return l.Self == ControllerNode{} }

// controllerSettings declares the controller's settings. Most are checked only if the
// controller is on, since Java's files have them either way.
func (s *Settings) controllerSettings() []Setting {
	unchecked := func(field *string, key, fallback, help string) Setting {
		return checked(field, key, fallback, help, func(string) error { return nil })
	}
	storePath := unchecked(&s.ControllerStorePath, "controllerStorePath", "",
		"folder of the controller's state; empty is the folder controller, beside kvConfigPath")
	storePath.Kind = PathKind
	return []Setting{
		flag(&s.EnableControllerInNamesrv, "enableControllerInNamesrv", "false",
			"elect the masters of brokers that have enableControllerMode"),
		flag(&s.ControllerOnly, "controllerOnly", "false",
			"run the controller and no name server, as mqcontroller does"),
		unchecked(&s.ControllerDLegerGroup, "controllerDLegerGroup", "",
			"name that the controller's nodes have in common"),
		unchecked(&s.ControllerDLegerPeers, "controllerDLegerPeers", "",
			"the nodes, as n0-host:9878;n1-host:9878; empty is the peers, each two ports above its own"),
		unchecked(&s.ControllerDLegerSelfID, "controllerDLegerSelfId", "", "this node's id in that list"),
		storePath,
		filePath(&s.ControllerImportFile, "controllerImportFile",
			"an export of the controller's state, for a controller that has never held a group"),
		flag(&s.EnableElectUncleanMaster, "enableElectUncleanMaster", "false",
			"elect a broker that is not in sync if there is no other, which loses messages").live(),
		flag(&s.NotifyBrokerRoleChanged, "notifyBrokerRoleChanged", "true",
			"dial brokers to tell them of a new master; otherwise they learn of it within 5 s").live(),
		unchecked(&s.ControllerType, "controllerType", "DLedger",
			"which keys name the nodes: DLedger, or jRaft for the four below"),
		unchecked(&s.JRaftGroupID, "jRaftGroupId", "jRaft-Controller", "name that the nodes have in common"),
		unchecked(&s.JRaftInitConf, "jRaftInitConf", "localhost:9880,localhost:9881,localhost:9882",
			"the nodes' ids, separated by commas; these ports are not opened"),
		unchecked(&s.JRaftServerID, "jRaftServerId", "localhost:9880", "this node's id in that list"),
		unchecked(&s.JRaftControllerRPCAddr, "jRaftControllerRPCAddr", "localhost:9770,localhost:9771,localhost:9772",
			"the nodes' addresses, in the same order"),
	}
}

// ListsControllerNodes reports whether the settings name the controller's nodes by Java's keys.
func (s *Settings) ListsControllerNodes() bool {
	return s.ControllerDLegerPeers != "" || strings.EqualFold(s.ControllerType, "jRaft")
}

// ControllerLayout returns the controller's nodes, as the settings name them. Its error names the key at fault.
func (s *Settings) ControllerLayout() (layout ControllerLayout, err error) {
	listKey, selfKey, self := "controllerDLegerPeers", "controllerDLegerSelfId", s.ControllerDLegerSelfID
	switch strings.ToLower(s.ControllerType) {
	case "", "dledger":
		if !s.ListsControllerNodes() {
			return s.layoutOfPeers()
		}
		layout.Name = s.ControllerDLegerGroup
		for _, item := range splitList(s.ControllerDLegerPeers) {
			id, addr, _ := strings.Cut(item, "-") // A host name may have further dashes.
			layout.Nodes = append(layout.Nodes, ControllerNode{id, addr})
		}
	case "jraft":
		listKey, selfKey, self = "jRaftControllerRPCAddr", "jRaftServerId", s.JRaftServerID
		layout.Name, layout.IsJRaft = s.JRaftGroupID, true
		ids, addresses := splitList(s.JRaftInitConf), splitList(s.JRaftControllerRPCAddr)
		if len(ids) != len(addresses) {
			return layout, fmt.Errorf("jRaftInitConf lists %d nodes, but jRaftControllerRPCAddr %d",
				len(ids), len(addresses))
		}
		for i, id := range ids {
			layout.Nodes = append(layout.Nodes, ControllerNode{id, addresses[i]})
		}
	default:
		return layout, fmt.Errorf("controllerType is %q, but must be DLedger or jRaft", s.ControllerType)
	}
	if !layout.IsJRaft && strings.Contains(self, "-") {
		return layout, fmt.Errorf("%s is %q, but an id in %s ends at its first dash; "+
			"with peers, leave both keys out, and no id is needed", selfKey, self, listKey)
	}
	if err := checkNodes(layout.Nodes); err != nil {
		return layout, fmt.Errorf("%s %w", listKey, err)
	}
	i := slices.IndexFunc(layout.Nodes, func(n ControllerNode) bool { return n.ID == self })
	if i < 0 {
		return layout, fmt.Errorf("%s is %q, but must be the id of one of the nodes, such as %s",
			selfKey, self, layout.Nodes[0].ID)
	}
	layout.Self = layout.Nodes[i]
	_, layout.Port = splitHostPort(layout.Self.Addr)
	return layout, nil
}

// layoutOfPeers gives every server the same nodes, so that all can have the same settings.
func (s *Settings) layoutOfPeers() (ControllerLayout, error) {
	layout := ControllerLayout{Name: s.ControllerDLegerGroup, Port: s.ListenPort + controllerPortOffset}
	peers := s.PeerAddresses()
	switch {
	case s.ControllerOnly:
		return layout, errors.New("a controller alone needs controllerDLegerPeers and controllerDLegerSelfId")
	case len(peers) == 0:
		return layout, errors.New("the controller needs its nodes: list the servers in peers, this one too, " +
			"or give controllerDLegerPeers and controllerDLegerSelfId")
	case s.ControllerDLegerSelfID != "":
		return layout, errors.New("controllerDLegerSelfId needs controllerDLegerPeers; " +
			"leave both out, and the controller's nodes are the peers")
	}
	for _, peer := range peers {
		host, port := splitHostPort(peer)
		addr := net.JoinHostPort(host, strconv.Itoa(port+controllerPortOffset))
		if !isHostPort(addr) || slices.Contains(peers, addr) {
			return layout, fmt.Errorf("the controller's node of the peer %s would be at %s, which is another peer "+
				"or no port; choose other ports, or give controllerDLegerPeers", peer, addr)
		}
		// RocketMQ's list of nodes ends an id at its first colon.
		id := strings.NewReplacer(":", "_", "[", "", "]", "").Replace(strings.TrimSuffix(peer, ":9876"))
		layout.Nodes = append(layout.Nodes, ControllerNode{id, addr})
	}
	return layout, nil
}

// ControllerStore returns the folder of the controller's state: controllerStorePath, or
// else one in the data folder. It is empty if there is neither.
func (s *Settings) ControllerStore() string {
	if s.ControllerStorePath != "" || s.KVConfigPath == "" {
		return s.ControllerStorePath
	}
	return filepath.Join(filepath.Dir(s.KVConfigPath), "controller")
}

func checkNodes(nodes []ControllerNode) error {
	if len(nodes) == 0 || len(nodes) > maxPeers {
		return fmt.Errorf("must list 1 to %d nodes, as in n0-host:9878;n1-host:9878", maxPeers)
	}
	for i, n := range nodes {
		if n.ID == "" || !isHostPort(n.Addr) || strings.ContainsAny(n.ID, `"'“‘#`) {
			return fmt.Errorf("has the item %q, which is not an id and a host:port, as in n0-host:9878; "+
				"use no quotes or comment", strings.TrimSuffix(n.ID+"-"+n.Addr, "-"))
		}
		clashes := func(other ControllerNode) bool { return other.ID == n.ID || other.Addr == n.Addr }
		if slices.ContainsFunc(nodes[:i], clashes) {
			return fmt.Errorf("has the id %s or the address %s twice", n.ID, n.Addr)
		}
	}
	return nil
}

func (s *Settings) validateController() error {
	if !s.EnableControllerInNamesrv {
		return nil
	}
	_, err := s.ControllerLayout()
	if s.ControllerStore() == "" {
		return cmp.Or(err,
			errors.New("enableControllerInNamesrv needs a folder; set kvConfigPath or controllerStorePath"))
	}
	return cmp.Or(err, text(new(string), "controllerStorePath", "").Set(s.ControllerStorePath),
		text(new(string), "controllerDLegerGroup", "").Set(s.ControllerDLegerGroup))
}
