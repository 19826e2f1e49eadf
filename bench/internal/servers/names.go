// Package servers starts the name servers that the benchmark and the demo use: any program as
// a process on loopback, and namesrv or one of the other designs inside this process.
package servers

import "slices"

// The names of the servers, as flags and results have them. docs/performance.md describes each.
const (
	Classic       = "classic"
	Twin          = "lock twin"
	MutexAndViews = "mutex and Views"
	Mailbox       = "mailbox only"
	Batches       = "mailbox in batches"
	Ours          = "namesrv"
	Baseline      = "baseline"
	JavaLarge     = "Java 4 GB"
	JavaSmall     = "Java 512 MB"
	Rust          = "Rust"
	Floor         = "floor"
)

var (
	// Designs are the ways to share the routing tables that are compared.
	Designs = []string{Classic, Twin, MutexAndViews, Mailbox, Batches, Ours}

	// BuiltIn are the servers that Serve can run.
	BuiltIn = []string{Classic, Twin, MutexAndViews, Mailbox, Batches, Floor}

	// All has every name, in the order of a report's rows.
	All = slices.Concat(Designs, []string{Baseline, JavaLarge, JavaSmall, Rust, Floor})
)
