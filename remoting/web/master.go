package web

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// leaderTimeout leaves a proxy time to ask another server. The leader itself holds a request for a second.
	leaderTimeout = 1500 * time.Millisecond
	// routesInterval is how often a held check looks at the routes.
	routesInterval = 20 * time.Millisecond
	// errorPause keeps a proxy that asks again at once from spinning while there is no answer.
	errorPause = 50 * time.Millisecond
)

// holdTime returns how long to hold a check back while its answer is the one that the caller knows. It
// varies, or a proxy's checks would all come again at the same moment.
func holdTime() time.Duration { return time.Second - rand.N(400*time.Millisecond) }

// masterCheck asks whether a broker is its group's master now.
type masterCheck struct {
	group, addr string
	known       *bool // It is the answer that the caller has, or nil.
}

// errMasterUnknown gives the status 503, and not 409. A proxy cuts a broker off for a 409, which a server
// must not cause merely because it has lost sight of the master.
var errMasterUnknown = errors.New("this server knows of no master of that group, nor of that broker as a slave")

// checkMaster answers 200 for yes and 409 for no, so that a proxy can tell both from a failure.
func (h *Handler) checkMaster(w *response, r *http.Request) {
	q := newQuery(r)
	check := readMasterCheck(q)
	if q.err != nil {
		writeError(w, q.err)
		return
	}
	isMaster, err := h.answerFromController(r.Context(), check)
	if errors.Is(err, errMasterUnknown) {
		isMaster, err = h.answerFromRoutes(r.Context(), check)
	}
	if err != nil {
		kit.Pause(r.Context(), errorPause)
		writeError(w, statusError{http.StatusServiceUnavailable, err.Error()})
		return
	}
	body, _ := json.Marshal(map[string]bool{"master": isMaster}) // It always encodes.
	if isMaster {
		writeJSON(w, http.StatusOK, body)
	} else {
		writeJSON(w, http.StatusConflict, body)
	}
}

func readMasterCheck(q *query) masterCheck {
	check := masterCheck{group: q.Get("group"), addr: q.Get("addr")}
	if check.group == "" {
		q.reject("group", "", "a brokerName")
	}
	if check.addr == "" {
		q.reject("addr", "", "a broker's address, as it registers it")
	}
	if text := q.Get("known"); text != "" {
		known, err := strconv.ParseBool(text)
		if err != nil {
			q.reject("known", text, "true or false")
		}
		check.known = &known
	}
	return check
}

// mustAnswerNow is false if the caller has that answer already.
func (c masterCheck) mustAnswerNow(isMaster bool) bool { return c.known == nil || *c.known != isMaster }

// answerFromController gives the leader's answer, which is why all servers give the same. It returns
// errMasterUnknown if the controller does not decide for the group.
func (h *Handler) answerFromController(ctx context.Context, c masterCheck) (isMaster bool, err error) {
	if !h.hasController {
		return false, errMasterUnknown
	}
	hold := time.NewTimer(holdTime())
	defer hold.Stop()
	first := &messages.ListMasters{Group: c.group}
	if c.known != nil { // A person who tries the check once is no proxy.
		first.ProxyAsksAbout = c.addr
	}
	masters, err := h.listMasters(ctx, first)
	for err == nil {
		addr, isKnown := masters.Addrs[c.group]
		if !isKnown {
			return false, errMasterUnknown
		}
		isMaster = addr != "" && messages.IsSameAddr(addr, c.addr)
		if c.mustAnswerNow(isMaster) {
			return isMaster, nil
		}
		next := &messages.ListMasters{Known: masters.Version}
		wait := func() (any, error) { return h.listMasters(h.closed, next) }
		select {
		case result := <-h.mastersWaits.DoChan(strconv.FormatUint(next.Known, 10), wait):
			masters, _ = result.Val.(*messages.Masters) // It is nil after an error.
			err = result.Err
		case <-hold.C:
			return isMaster, nil
		}
	}
	return false, err
}

func (h *Handler) listMasters(ctx context.Context, request *messages.ListMasters) (*messages.Masters, error) {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	reply, err := h.ns.Ask(ctx, request)
	if errors.Is(err, messages.ErrNotLeader) {
		reply, err = h.ns.Backend().Controller.AskLeader(ctx, request)
	}
	switch {
	case errors.Is(err, messages.ErrUnsupported): // The leader has yet to be upgraded.
		return nil, errMasterUnknown
	case errors.Is(err, context.DeadlineExceeded):
		return nil, errors.New("the controller's leader does not answer")
	}
	masters, _ := reply.(*messages.Masters) // It is nil after an error.
	return masters, err
}

func (h *Handler) answerFromRoutes(ctx context.Context, c masterCheck) (isMaster bool, err error) {
	for deadline := time.Now().Add(holdTime()); ; {
		isMaster, err = h.isRegisteredMaster(c)
		mustAnswer := c.known == nil || err == nil && c.mustAnswerNow(isMaster)
		if mustAnswer || time.Now().After(deadline) || !kit.Pause(ctx, routesInterval) {
			return isMaster, err
		}
	}
}

func (h *Handler) isRegisteredMaster(c masterCheck) (bool, error) {
	if master := h.ns.View().Master(c.group); master.Addr != "" {
		return messages.IsSameAddr(master.Addr, c.addr), nil
	}
	group, _ := h.ns.Query(&messages.GetMembers{Group: c.group}).(*messages.Members) // It cannot be refused.
	isSlave := func(m messages.Member) bool {
		return messages.IsSameAddr(m.Addr, c.addr) && m.ID != messages.MasterID
	}
	if slices.ContainsFunc(group.Members, isSlave) {
		return false, nil
	}
	return false, errMasterUnknown
}
