package wire

import "github.com/actor-namesrv/namesrv/messages"

// The request codes.
const (
	CodePutKV                    = 100
	CodeGetKV                    = 101
	CodeDeleteKV                 = 102
	CodeRegisterBroker           = 103
	CodeUnregisterBroker         = 104
	CodeGetRoute                 = 105
	CodeGetClusters              = 106
	CodeWipeWritePerm            = 205
	CodeAllTopics                = 206
	CodeDeleteTopic              = 216
	CodeRegisterTopic            = 217
	CodeListKV                   = 219
	CodeClusterTopics            = 224
	CodeSystemTopics             = 304
	CodeUnitTopics               = 311
	CodeUnitSubscribedTopics     = 312
	CodeUnitSubscribedOnlyTopics = 313
	CodeUpdateSettings           = 318
	CodeGetSettings              = 319
	CodeQueryDataVersion         = 322
	CodeAddWritePerm             = 327
	CodeGetMembers               = 901
	CodeHeartbeat                = 904
	CodeLowestIDChanged          = 905   // Sent, never served.
	CodeListNamespaces           = 21901 // Ours alone, and far from RocketMQ's codes.
)

// Class groups request codes by what they do.
type Class int

// The classes.
const (
	Unknown Class = iota
	Read          // Reads routes or KV.
	Broker        // What a broker sends about itself.
	Admin         // The rest.
)

// ClassOf returns a request code's class.
func ClassOf(code int64) Class {
	switch code {
	case CodeGetRoute, CodeGetClusters, CodeGetMembers, CodeGetKV, CodeListKV, CodeListNamespaces, CodeAllTopics,
		CodeClusterTopics, CodeSystemTopics, CodeUnitTopics, CodeUnitSubscribedTopics, CodeUnitSubscribedOnlyTopics:
		return Read
	case CodeRegisterBroker, CodeUnregisterBroker, CodeRegisterTopic, CodeQueryDataVersion, CodeHeartbeat:
		return Broker
	case CodePutKV, CodeDeleteKV, CodeWipeWritePerm, CodeAddWritePerm, CodeDeleteTopic, CodeUpdateSettings, CodeGetSettings:
		return Admin
	}
	return Unknown
}

func topicListCodes() []int64 {
	return []int64{
		messages.AllTopics:                CodeAllTopics,
		messages.ClusterTopics:            CodeClusterTopics,
		messages.UnitTopics:               CodeUnitTopics,
		messages.UnitSubscribedTopics:     CodeUnitSubscribedTopics,
		messages.UnitSubscribedOnlyTopics: CodeUnitSubscribedOnlyTopics,
		messages.SystemTopics:             CodeSystemTopics,
	}
}

// The releases at which a peer's behaviour changes.
const (
	versionWrappedRegistration = 37  // 3.0.11
	versionStandardJSON        = 401 // 4.9.4
	versionStaticTopics        = 413 // 5.0.0
)
