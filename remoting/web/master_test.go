package web_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/web"
)

func TestWithoutAControllerTheMasterCheckFollowsTheRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ns := spawn(t)
		handler := web.New(ns, nil, web.Config{})
		defer handler.Close()
		register := func(addr string, id int64) {
			broker := &messages.RegisterBroker{Cluster: "c", Group: "g", Addr: addr, ID: id}
			_, err := ns.RegisterBroker(t.Context(), broker)
			require.NoError(t, err)
		}
		check := func(query string) int { // The caller has a public address, and so only the role lookup.
			reply := httptest.NewRecorder()
			handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/api/v1/master?"+query, http.NoBody))
			return reply.Code
		}
		register("b:1", 1)
		require.Equal(t, http.StatusServiceUnavailable, check("group=g&addr=[::1]:1"), "it may only be out of sight")
		require.Equal(t, http.StatusConflict, check("group=g&addr=b:1"))
		register("[::1]:1", 0)
		for query, want := range map[string]int{
			"group=g&addr=[::1]:1": http.StatusOK, "group=g&addr=::1:1": http.StatusOK,
			"group=g&addr=b:1": http.StatusConflict, "group=g&addr=stranger:1": http.StatusConflict,
			"group=h&addr=b:1": http.StatusServiceUnavailable, "group=g": http.StatusBadRequest,
			"addr=b:1": http.StatusBadRequest, "group=g&addr=b:1&known=maybe": http.StatusBadRequest,
		} {
			require.Equal(t, want, check(query), query)
		}

		began := time.Now()
		require.Equal(t, http.StatusConflict, check("group=g&addr=b:1&known=false"))
		require.InDelta(t, 0.8, time.Since(began).Seconds(), 0.25)
		began = time.Now()
		time.AfterFunc(300*time.Millisecond, func() { register("b:1", 0) })
		require.Equal(t, http.StatusOK, check("group=g&addr=b:1&known=false"))
		require.InDelta(t, 0.3, time.Since(began).Seconds(), 0.05)
	})
}
