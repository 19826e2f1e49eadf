package transport

import "runtime"

// longRequest is the size from which a request takes as long as many lookups.
const longRequest = 64 << 10

// yieldToOthers lets lookups pass a long request. Go runs a connection on the thread
// that was polling the network, so until another thread wakes nobody polls; and
// the kernel tends to queue that thread behind this one. Yielding to both
// schedulers cuts the p99 of lookups during registrations to a quarter, and
// makes a registration up to 7% slower.
func yieldToOthers() {
	runtime.Gosched()
	yieldThread()
}
