// Package interop tests the namesrv command against Apache RocketMQ's own
// broker, clients, mqadmin and name server. Run it with `make interop`.
package interop
