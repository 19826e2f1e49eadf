package web

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// belowPrefix fits a request, whose path may have lost a prefix, to
// [http.ServeMux], which takes itself for the root of the site.
func belowPrefix(w http.ResponseWriter, r *http.Request) (http.ResponseWriter, *http.Request) {
	if r.URL.Path == "" {
		// The mux redirects "/prefix" to "/prefix/", where the page's links work.
		if name := lastSegment(r.RequestURI); name != "" {
			return relativeRedirects{w, "./" + name + "/"}, r
		}
	}
	if !strings.HasPrefix(r.URL.Path, "/") { // The prefix took the slash.
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, "/"+r.URL.EscapedPath()
	}
	folder := r.URL.ResolveReference(&url.URL{Path: "."}).EscapedPath()
	return relativeRedirects{w, "./" + strings.Repeat("../", strings.Count(folder[1:], "/"))}, r
}

func lastSegment(requestURI string) (name string) {
	if sent, err := url.ParseRequestURI(requestURI); err == nil {
		_, name = path.Split(sent.EscapedPath())
	}
	return name
}

// relativeRedirects keeps a redirect to an absolute path below the prefix.
type relativeRedirects struct {
	http.ResponseWriter
	root string // It leads from the request's URL to the handler's root.
}

func (w relativeRedirects) WriteHeader(status int) {
	if target, isAbsolute := strings.CutPrefix(w.Header().Get("Location"), "/"); isAbsolute {
		w.Header().Set("Location", w.root+target)
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (w relativeRedirects) Unwrap() http.ResponseWriter { return w.ResponseWriter }
