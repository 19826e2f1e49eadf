package messages

import (
	"math"
	"slices"
	"time"
)

// Settings configures a name server. Start from [DefaultSettings], since the zero value is not
// valid. Each field but Origin is the setting of the same name. docs/settings.md describes them, and
// so does the Help of each item of [Settings.All].
type Settings struct {
	// Origin is nil unless package sources has read these settings.
	Origin *SettingsOrigin

	// Where a whole server listens, and how the namesrv command logs. A program that
	// uses actors.Spawn brings its own listeners.
	BindAddress              string
	ListenPort               int
	HTTPAddress              string
	EnablePprof              bool
	GatewayAddress           string
	LogLevel                 string
	LogFormat                string
	EnableShutdownGracefully bool
	ShutdownWaitTimeSeconds  int

	// Storage. With an empty KVConfigPath, nothing is kept on disk.
	KVConfigPath               string
	EnableWarmRestart          bool
	RouteSnapshotMaxAgeSeconds int

	// Other name servers. Package remoting joins the server to them.
	Peers         string
	PeerAccessKey string
	PeerSecretKey string
	ReplicateKV   bool

	// Another environment's name servers, which package remoting asks for unknown topics.
	ClusterTest            bool
	ProductEnvName         string
	AddressServiceDomain   string // Its key is rocketmq.namesrv.domain.
	AddressServiceSubgroup string // Its key is rocketmq.namesrv.domain.subgroup.

	// The controller. Package remoting gives it a port, and joins it to its other nodes.
	EnableControllerInNamesrv bool
	ControllerOnly            bool
	ControllerDLegerGroup     string
	ControllerDLegerPeers     string
	ControllerDLegerSelfID    string
	ControllerStorePath       string
	ControllerImportFile      string
	EnableElectUncleanMaster  bool
	NotifyBrokerRoleChanged   bool
	ControllerType            string
	JRaftGroupID              string
	JRaftInitConf             string
	JRaftServerID             string
	JRaftControllerRPCAddr    string

	// Routing rules, which UpdateSettings can change unless ConfigBlackList
	// names them.
	OrderMessageEnable                bool
	ReturnOrderTopicConfigToBroker    bool
	SupportActingMaster               bool
	NotifyMinBrokerIDChanged          bool
	DeleteTopicWithBrokerRegistration bool
	EnableAllTopicList                bool
	EnableTopicList                   bool
	NeedWaitForService                bool
	WaitSecondsForService             int
	ConfigBlackList                   string

	// Limits.
	MaxFrameBytes                   int
	MaxInflatedBytes                int
	MaxNestingDepth                 int
	MaxNameBytes                    int
	MaxKVValueBytes                 int
	MaxKVBytes                      int
	MaxBrokers                      int
	MaxTopics                       int
	MaxMappings                     int
	MaxFilterServers                int
	MaxHTTPConnections              int
	MaxGatewayConnections           int
	MaxConnections                  int
	MaxBufferedBytes                int
	MaxRequestsInFlight             int
	StallTimeoutSeconds             int
	ServerChannelMaxIdleTimeSeconds int

	// Security. The keys in TLSConfigFile fill the TLS fields that are at their defaults.
	TrustedNetworks         string
	AccessFile              string
	TrustedProxies          string
	AddressFile             string
	TLSConfigFile           string
	TLSServerMode           string
	TLSTestModeEnable       bool
	TLSServerCertPath       string
	TLSServerKeyPath        string
	TLSServerKeyPassword    string
	TLSServerTrustCertPath  string
	TLSServerNeedClientAuth string
	TLSServerAuthClient     bool
	TLSProtocols            string
	TLSCiphers              string

	// The connections that the server opens itself.
	UseTLS                 bool
	TLSClientAuthServer    bool
	TLSClientTrustCertPath string
	TLSClientCertPath      string
	TLSClientKeyPath       string
	TLSClientKeyPassword   string
}

// All declares the settings, bound to the fields of s. Files, flags, the
// environment, help, [GetSettings] and [UpdateSettings] all follow from it.
func (s *Settings) All() []Setting {
	const most = math.MaxInt32
	return slices.Concat([]Setting{
		host(&s.BindAddress, "bindAddress", "0.0.0.0", "address that brokers and clients connect to"),
		number(&s.ListenPort, "listenPort", "9876", 0, 65535,
			"port that brokers and clients connect to; 0 picks a free one"),
		address(&s.HTTPAddress, "httpAddress",
			"host:port of the console, API, health checks and metrics, or off; "+
				"empty is 127.0.0.1 at listenPort + 10000"),
		flag(&s.EnablePprof, "enablePprof", "false", "serve Go's profiler over HTTP at /debug/pprof/"),
		address(&s.GatewayAddress, "gatewayAddress",
			"host:port for remote actor systems, which are judged by address alone; empty is off"),
		choice(&s.LogLevel, "logLevel", "info", "least severe level that is logged", "debug", "info", "warn",
			"error").live(),
		choice(&s.LogFormat, "logFormat", "console", "form of the log on standard error", "console", "json"),
		flag(&s.EnableShutdownGracefully, "enableShutdownGracefully", "false",
			"on a signal, keep serving for shutdownWaitTimeSeconds while reporting not ready"),
		number(&s.ShutdownWaitTimeSeconds, "shutdownWaitTimeSeconds", "30", 0, most,
			"length of that wait; give load balancers time to notice"),

		filePath(&s.KVConfigPath, "kvConfigPath",
			"Java's KV file, imported once; its snapshots are kept beside it, in the data folder"),
		flag(&s.EnableWarmRestart, "enableWarmRestart", "true",
			"save the routes, and serve them at once after a restart"),
		number(&s.RouteSnapshotMaxAgeSeconds, "routeSnapshotMaxAgeSeconds", "600", 1, most,
			"longest downtime after which saved routes are used; higher risks routes to brokers that are gone"),

		peerList(&s.Peers, "peers",
			"name servers to share routes with, as host:port;host:port; this one may be among them"),
		text(&s.PeerAccessKey, "peerAccessKey",
			"key that signs requests to peers; it needs the role read there, or admin with replicateKv"),
		secret(&s.PeerSecretKey, "peerSecretKey", "that key's secret"),
		flag(&s.ReplicateKV, "replicateKv", "false",
			"keep KV the same on all peers, through Raft; writes then need a majority of them"),

		flag(&s.OrderMessageEnable, "orderMessageEnable", "false",
			"add an ordered topic's configuration to its route").live(),
		flag(&s.ReturnOrderTopicConfigToBroker, "returnOrderTopicConfigToBroker", "true",
			"answer registrations with the ordered topics' configuration").live(),
		flag(&s.SupportActingMaster, "supportActingMaster", "false",
			"show a group's lowest slave as its master while it has none").live(),
		flag(&s.NotifyMinBrokerIDChanged, "notifyMinBrokerIdChanged", "false",
			"dial a group's brokers when its lowest id changes").live(),
		flag(&s.DeleteTopicWithBrokerRegistration, "deleteTopicWithBrokerRegistration", "false",
			"drop topics that a registration lacks; "+
				"brokers need enableSingleTopicRegister on and split registration off").live(),
		flag(&s.EnableAllTopicList, "enableAllTopicList", "true", "allow listing all topics").live(),
		flag(&s.EnableTopicList, "enableTopicList", "true", "allow listing topics by cluster or unit flag").live(),
		flag(&s.NeedWaitForService, "needWaitForService", "false",
			"refuse lookups for the first waitSecondsForService, unless routes came from a snapshot or a peer").live(),
		number(&s.WaitSecondsForService, "waitSecondsForService", "45", 0, most,
			"length of that wait; cover the brokers' registration period").live(),
		text(&s.ConfigBlackList, "configBlackList", "keys, separated by ;, that cannot be changed while running"),

		// Longer frames could start with the same bytes as PROXY or TLS.
		size(&s.MaxFrameBytes, "maxFrameBytes", "67108864", 1<<10, 200<<20,
			"largest request; a registration takes about 200 bytes a topic"),
		size(&s.MaxInflatedBytes, "maxInflatedBytes", "134217728", 1<<10, 1<<30,
			"largest compressed registration, once inflated"),
		number(&s.MaxNestingDepth, "maxNestingDepth", "64", 8, 10000, "deepest JSON nesting in a request"),
		size(&s.MaxNameBytes, "maxNameBytes", "1024", 1, 1<<20,
			"longest name, address, namespace or key that is stored"),
		size(&s.MaxKVValueBytes, "maxKvValueBytes", "1048576", 1, 16<<20, "largest KV value"),
		size(&s.MaxKVBytes, "maxKvBytes", "67108864", 1, 1<<30, "total size of KV; every write rewrites it all"),
		number(&s.MaxBrokers, "maxBrokers", "100000", 0, most, "most brokers; 0 is no limit"),
		number(&s.MaxTopics, "maxTopics", "10000000", 0, most,
			"most topics, which cost about 150 bytes each; 0 is no limit"),
		number(&s.MaxMappings, "maxMappings", "10000000", 0, most,
			"most static-topic mappings, each of one topic on one group; 0 is no limit"),
		number(&s.MaxFilterServers, "maxFilterServers", "100000", 0, most,
			"most filter servers of one broker; 0 is no limit"),
		number(&s.MaxConnections, "maxConnections", "65536", 1, most,
			"most connections at once; each costs a file descriptor and a few KiB"),
		number(&s.MaxHTTPConnections, "maxHttpConnections", "1024", 0, most,
			"most connections to httpAddress at once; 0 is no limit"),
		number(&s.MaxGatewayConnections, "maxGatewayConnections", "1024", 0, most,
			"most actor systems that use gatewayAddress at once; 0 is no limit"),
		size(&s.MaxBufferedBytes, "maxBufferedBytes", "268435456", 64<<10, math.MaxInt,
			"memory for requests and replies in transit, over TCP, HTTP and the gateway; "+
				"beyond it they wait their turn. Keep it above maxFrameBytes + maxInflatedBytes"),
		number(&s.MaxRequestsInFlight, "maxRequestsInFlight", "64", 1, 1<<16,
			"unanswered writes on one connection before it is held back; higher lets more KV writes share one fsync"),
		number(&s.StallTimeoutSeconds, "stallTimeoutSeconds", "10", 1, most,
			"how long a client may stop reading replies, or stop amid a large request, before it is dropped"),
		number(&s.ServerChannelMaxIdleTimeSeconds, "serverChannelMaxIdleTimeSeconds", "120", 0, most,
			"how long a connection may carry no traffic; 0 is for ever"),

		trustList(&s.TrustedNetworks, "trustedNetworks",
			"addresses and CIDR networks that may do everything, as the peers may; others may only look up routes"),
		filePath(&s.AccessFile, "accessFile",
			"file of roles, keys and networks, which then decides in place of trustedNetworks"),
		text(&s.TrustedProxies, "trustedProxies",
			"addresses, CIDR networks, local or private, separated by commas, whose PROXY headers are believed"),
		filePath(&s.AddressFile, "addressFile",
			"file of the addresses at which clients outside a NAT or a container network reach the brokers"),
		filePath(&s.TLSConfigFile, "tls.config.file",
			"file of further tls.* keys; empty is /etc/rocketmq/tls.properties, if it exists"),
		choice(&s.TLSServerMode, "tls.server.mode", "permissive", "whether connections may, or must, use TLS",
			"disabled", "permissive", "enforcing"),
		flag(&s.TLSTestModeEnable, "tls.test.mode.enable", "true",
			"without tls.server.certPath, use a self-signed certificate"),
		filePath(&s.TLSServerCertPath, "tls.server.certPath", "PEM certificate chain"),
		filePath(&s.TLSServerKeyPath, "tls.server.keyPath", "PEM private key"),
		secret(&s.TLSServerKeyPassword, "tls.server.keyPassword", "password of an encrypted private key"),
		filePath(&s.TLSServerTrustCertPath, "tls.server.trustCertPath",
			"PEM authorities for client certificates; empty is the system's"),
		choice(&s.TLSServerNeedClientAuth, "tls.server.need.client.auth", "none",
			"whether clients must show a certificate", "none", "optional", "require"),
		flag(&s.TLSServerAuthClient, "tls.server.authClient", "false", "verify client certificates"),
		text(&s.TLSProtocols, "tls.protocols", "TLSv1.2, TLSv1.3 or both, separated by a comma; empty is both"),
		text(&s.TLSCiphers, "tls.ciphers",
			"cipher suites by Java's names, separated by commas; empty is Go's defaults and Java's"),

		flag(&s.UseTLS, "useTLS", "false", "use TLS when dialling brokers and other name servers"),
		flag(&s.TLSClientAuthServer, "tls.client.authServer", "false",
			"verify their certificates; the names in them too, unless tls.client.trustCertPath is set"),
		filePath(&s.TLSClientTrustCertPath, "tls.client.trustCertPath",
			"PEM authorities for their certificates; empty is the system's"),
		filePath(&s.TLSClientCertPath, "tls.client.certPath", "PEM certificate chain to show them"),
		filePath(&s.TLSClientKeyPath, "tls.client.keyPath", "PEM private key of that certificate"),
		secret(&s.TLSClientKeyPassword, "tls.client.keyPassword", "password of that key, if it is encrypted"),
	}, s.clusterTestSettings(), s.controllerSettings())
}

// ShutdownWait returns how long a server that is told to stop goes on serving.
func (s *Settings) ShutdownWait() time.Duration {
	if !s.EnableShutdownGracefully {
		return 0
	}
	return time.Duration(s.ShutdownWaitTimeSeconds) * time.Second
}

// DefaultSettings returns the defaults, which keep nothing on disk.
func DefaultSettings() *Settings {
	s := new(Settings)
	for _, setting := range s.All() {
		_ = setting.Set(setting.Default) // A test shows that every default is valid.
	}
	return s
}
