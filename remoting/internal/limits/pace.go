package limits

import "time"

// While others wait for memory, a request that holds some must arrive fast enough to be whole
// before they give up. Time is counted in checks, so that a pause of our own process counts
// as only one.
const (
	secondsToArrive = 15 // It is less than LongestWait.
	leastProgress   = 32 << 10
	checksPerSecond = 5
	checkInterval   = time.Second / checksPerSecond
)

// A request may fall behind for toleratedSeconds, since networks do stall. Many peers that never go on
// could then keep the others waiting for that long again and again. So once one of the others has only
// urgentTimeLeft, a single second is tolerated.
const (
	toleratedSeconds = 5
	urgentTimeLeft   = LongestWait / 2
)

// pace follows the arrival of one large request, from when it got its memory.
type pace struct {
	nextCheck time.Time // It is zero before the first.
	checks    int
	// These are the last check that found enough progress, and what had arrived by then.
	goodCheck, arrived int
}

// NextCheck returns when to call CheckPace, or zero if the inbox holds no memory that others
// could be waiting for.
func (in *Inbox) NextCheck() time.Time {
	if in.IsClaimed() && in.pace.nextCheck.IsZero() {
		in.pace = pace{nextCheck: time.Now().Add(checkInterval), arrived: len(in.Unread())}
	}
	return in.pace.nextCheck
}

// CheckPace does nothing before the time that NextCheck has returned.
func (in *Inbox) CheckPace(now time.Time) {
	p := &in.pace
	if p.nextCheck.IsZero() || now.Before(p.nextCheck) {
		return
	}
	p.nextCheck = now.Add(checkInterval)
	p.checks++
	if in.hasProgressed() {
		p.goodCheck, p.arrived = p.checks, len(in.Unread())
	}
}

// hasProgressed reports whether a second's worth of bytes has come since the last good check.
func (in *Inbox) hasProgressed() bool {
	p := &in.pace
	secondsLeft := max(1, secondsToArrive-p.goodCheck/checksPerSecond)
	needed := max(leastProgress, (in.claim.length-p.arrived)/secondsLeft)
	return len(in.Unread())-p.arrived >= needed
}

// IsTooSlow reports whether the request must give up its memory to those that wait.
func (in *Inbox) IsTooSlow() bool {
	if !in.IsClaimed() || !in.Budget.isContended() {
		return false
	}
	toleratedChecks := toleratedSeconds * checksPerSecond
	if in.Budget.urgent.Load() > 0 {
		toleratedChecks = checksPerSecond
	}
	return in.pace.checks-in.pace.goodCheck >= toleratedChecks && !in.hasProgressed()
}
