package web

import (
	"fmt"
	"html"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

var (
	errHostName = messages.ErrDenied.With("on a loopback address, the Host header must be localhost or an IP address; " +
		"have your proxy send one of those, or add the name to web.Config.HostNames if you embed the server")
	errNoRules = messages.ErrDenied.With("no permission: accessFile is unreadable or invalid; remoting.Check says why")
	errNoRole  = messages.ErrDenied.With("no permission: accessFile gives neither this address nor anonymous the role read")
)

// restricted lets through only those who may read.
func (h *Handler) restricted(next handlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case h.isRebound(r):
			refuse(w, r, errHostName)
		case h.lacksRules():
			refuse(w, r, errNoRules)
		case !h.allowRead(r.RemoteAddr):
			refuse(w, r, errNoRole)
		default:
			guarded := h.newResponse(w)
			defer guarded.release()
			next(guarded, r)
		}
	})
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
	if !strings.Contains(r.Header.Get("Accept"), "text/html") || strings.HasPrefix(r.URL.Path, "/api/") {
		writeError(w, cause)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusForbidden)
	_, _ = fmt.Fprintf(w, refusalPage, html.EscapeString(hostName(r.RemoteAddr)), html.EscapeString(cause.Error())) // It fails only if the client has gone.
}

func (h *Handler) lacksRules() bool { return h.accessFile != nil && !h.accessFile.Loaded() }

// allowRead counts a refusal.
func (h *Handler) allowRead(remoteAddr string) bool {
	if h.server != nil {
		return h.server.AllowRead(remoteAddr)
	}
	addr, _ := netip.ParseAddrPort(remoteAddr) // An unknown address has no role of its own.
	if h.accessFile != nil && h.accessFile.Rules().RoleAt(addr.Addr()) < messages.RoleRead {
		h.refusals.Add(1)
		return false
	}
	return true
}

// isRebound spots a web page that has pointed its own name at 127.0.0.1, to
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
