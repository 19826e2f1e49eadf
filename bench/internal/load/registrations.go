package load

import (
	"context"
	"errors"
	"hash/crc32"
	"time"
)

func (t *Target) masterOf(group int) *conn { return t.brokers[group*t.brokersPerGroup] }

// registrar returns a function that has the changing group's master register again. It alternates
// between two frames, which differ in a topic's queues if withChange is set, and otherwise in a timestamp.
func (t *Target) registrar(withChange bool) func(*Outcome) error {
	group := t.changingGroup()
	body := newRegistrationBody(t.version, t.topicsOf[group], changingTopic)
	nextBody := body.withNewTimestamp()
	if withChange {
		nextBody = newRegistrationBody(1-t.version, t.topicsOf[group], changingTopic)
	}
	frame, nextFrame := body.frame(group, 0), nextBody.frame(group, 0)
	return func(o *Outcome) error {
		o.Operations++
		if withChange {
			t.version = 1 - t.version
		}
		frame, nextFrame = nextFrame, frame
		return t.masterOf(group).timeExchange(frame, o.Writes)
	}
}

// registerFlatOut has one broker register over and over. It stops after an odd number of
// registrations, so that the last check notices a server that has ignored all the changes.
func (t *Target) registerFlatOut(ctx context.Context, length time.Duration, withChange bool) (*Outcome, error) {
	register := t.registrar(withChange)
	o, err := timeWork(t.server.PID, func(o *Outcome) error {
		began := time.Now()
		for o.Operations%2 == 0 || time.Since(began) < length && o.Operations < maxRequests {
			if err := errors.Join(register(o), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return o, t.checkChangingTopic()
}

// lookUpDuringRegistrations paces both, and counts both as operations.
func (t *Target) lookUpDuringRegistrations(ctx context.Context, s Shape) (*Outcome, error) {
	register := t.registrar(true)
	o, err := t.pacedLookups(s).during(ctx, func(o *Outcome) error {
		return Pace(ctx, s.WritesPerSecond, 2*s.Length, func(int) error { return register(o) })
	})
	if err != nil {
		return nil, err
	}
	o.Operations += o.Reads.TotalCount()
	return o, t.checkChangingTopic()
}

// TimeSpread changes a topic 50 times, with pauses that add up to length. It returns how long
// each change took from its registration until every peer gave the same route as the target.
func (t *Target) TimeSpread(ctx context.Context, peers []string, length time.Duration) ([]time.Duration, error) {
	const changes = 50
	var conns []*conn
	for _, addr := range append([]string{t.server.Addr}, peers...) {
		c, err := dial(ctx, addr, largeBuffer)
		if err != nil {
			return nil, err
		}
		defer c.close()
		conns = append(conns, c)
	}
	var times []time.Duration
	for range changes {
		Sleep(ctx, length/changes)
		took, err := t.spreadChange(ctx, conns[0], conns[1:])
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}

func (t *Target) spreadChange(ctx context.Context, origin *conn, peers []*conn) (time.Duration, error) {
	group, lookup := t.changingGroup(), t.lookups[changingTopic]
	t.version++
	registration := RegistrationFrame(group, 0, t.version, t.topicsOf[group])
	began := time.Now()
	if _, err := t.masterOf(group).exchange(registration); err != nil {
		return 0, err
	}
	want, err := origin.exchange(lookup)
	if err != nil {
		return 0, err
	}
	checksum := crc32.ChecksumIEEE(want.body)
	isSameRoute := func(got reply, err error) (bool, error) {
		if isRefusal(err, codeNoTopic) {
			return false, nil
		}
		return crc32.ChecksumIEEE(got.body) == checksum, err
	}
	for _, peer := range peers {
		if err := peer.repeatUntil(ctx, lookup, isSameRoute); err != nil {
			return 0, err
		}
	}
	took := time.Since(began)
	return took, t.checkRoute(changingTopic, t.groupsOf[changingTopic], want.body)
}
