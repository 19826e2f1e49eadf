package report

// The rows of the workload mix have a server's name, with one of these suffixes, TenfoldSuffix or none.
const (
	TLSSuffix       = ", TLS"
	ScatteredSuffix = ", scattered topics"
	PeersSuffix     = ", with peers"
	AloneSuffix     = ", alone" // This server runs beside the one with peers.
)

// These are measured by the workload mix, for each period of 30 s.
var (
	MixTime         = Metric{"Mix", "Processor time in 30 s", "cpu-ns"}
	MixMemory       = Metric{"Mix", "Resident memory", "MB"}
	MixLookupP50    = Metric{"Mix", "Lookup p50", "read-p50-ns"}
	MixLookupP99    = Metric{"Mix", "Lookup p99", "read-p99-ns"}
	MixRegistration = Metric{"Mix", "Registration p50", "write-p50-ns"}

	// MixMetrics are the columns of its table.
	MixMetrics = []Metric{MixTime, MixMemory, MixLookupP50, MixLookupP99, MixRegistration}

	// IdleClient has a row for each server, and one with TLSSuffix.
	IdleClient = Metric{"IdleClient", "Resident memory for each idle client", "kB"}
)
