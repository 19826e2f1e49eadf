package web

import (
	"errors"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

var (
	errHostName = messages.ErrDenied.With(
		"on a loopback address, the Host header must be localhost or an IP address; " +
			"have your proxy send one of those, or add the name to web.Config.HostNames if you embed the server")
	errNoRules = messages.ErrDenied.With("no permission: accessFile is unreadable or invalid; remoting.Check says why")

	// A key and its secret could mend these two.
	errNoSecret = statusError{http.StatusUnauthorized,
		"no permission: give a key that has the role read, and its secret, by basic authentication"}
	errInClear = statusError{http.StatusUnauthorized,
		"no permission: a caller at your address needs a key and its secret, which are taken only over https"}
)

// serveTo serves the paths of a pattern to those who have a role.
func (h *Handler) serveTo(needs messages.Role, pattern string, serve handlerFunc) {
	h.mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := h.authorize(r, needs); err != nil {
			refuse(w, r, err)
			return
		}
		serve(h.newResponse(w), r)
	})
}

// authorize counts and logs a refusal. As over TCP, a wrong secret takes nothing away.
func (h *Handler) authorize(r *http.Request, needs messages.Role) error {
	if h.isRebound(r) {
		return errHostName
	}
	if !h.policy.HasRules() {
		return errNoRules
	}
	rules, origin := h.policy.Rules(), access.OriginAt(r.RemoteAddr)
	if rules.RoleAt(origin) >= needs {
		return nil
	}
	attempt := policy.Attempt{What: "HTTP", Needs: needs, Origin: origin, Addr: r.RemoteAddr}
	isConfidential := origin.IsLoopback() || r.TLS != nil && r.TLS.HandshakeComplete
	key, secret, hasKey := r.BasicAuth()
	if hasKey && isConfidential {
		var role messages.Role
		role, attempt.Signature = rules.CheckSecret(key, secret)
		if role >= needs {
			return nil
		}
		if attempt.Signature != messages.SignatureUnknownKey { // An unknown key may be a secret in the wrong field.
			attempt.AccessKey = key
		}
	}
	refusal := h.policy.Refuse(attempt)
	switch {
	case !rules.HasKeys() || attempt.Signature == messages.SignatureValid:
		return refusal
	case isConfidential:
		return errNoSecret
	}
	return errInClear
}

// refusalPage needs no style sheet, which would be refused too.
const refusalPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>No access · namesrv</title>
<h1>You cannot see this name server</h1>
<p>Your request came from %s, and was refused:
<p><strong>%s</strong>
<p>Whoever runs the server can change that.
`

func refuse(w http.ResponseWriter, r *http.Request, cause error) {
	if errors.Is(cause, errNoSecret) { // A browser is asked for a secret only where nobody else can read it.
		w.Header().Set("WWW-Authenticate", `Basic realm="namesrv", charset="UTF-8"`)
	}
	if !strings.Contains(r.Header.Get("Accept"), "text/html") || strings.HasPrefix(r.URL.Path, "/api/") {
		writeError(w, cause)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(statusOf(cause))
	// This fails only if the client has gone.
	_, _ = fmt.Fprintf(w, refusalPage, html.EscapeString(hostName(r.RemoteAddr)), html.EscapeString(cause.Error()))
}

// isRebound detects DNS rebinding: a web page has pointed its own name at 127.0.0.1, to
// read through the operator's browser.
func (h *Handler) isRebound(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok || !local.IP.IsLoopback() {
		return false
	}
	name := hostName(r.Host)
	_, notIP := netip.ParseAddr(name)
	isLocal := notIP == nil || name == "" || strings.HasSuffix("."+name, ".localhost")
	return !isLocal && !slices.ContainsFunc(h.hostNames, func(listed string) bool { return hostName(listed) == name })
}

func hostName(hostPort string) string { return strings.ToLower((&url.URL{Host: hostPort}).Hostname()) }
