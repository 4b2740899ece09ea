package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/internal/query/options"
)

// Access says who may call the server, and by what address.
type Access struct {
	Token       string   // empty lets everyone in
	CORSOrigins []string // as browsers spell them, or "*"
	Hosts       []string // the names, beside localhost, of a server without a token
	Prefix      string   // begins every URL that we write: empty, or such as "/subband"
}

// isToken compares digests, so that the time taken tells nothing of the token, not even its length.
func (s *server) isToken(offered string) bool {
	have, want := sha256.Sum256([]byte(strings.TrimSpace(offered))), sha256.Sum256([]byte(s.Token))
	return subtle.ConstantTimeCompare(have[:], want[:]) == 1
}

// credentials is what a request has shown. They are looked up once for each request.
type credentials struct {
	checked bool
	err     error // why the request may not go on
	session bool  // it goes on by a sign-in, which may end while it runs
}

var errUnauthorized = fault.WithRemedy(fault.New(fault.Unauthorized, "the token is missing or wrong"), fault.SendToken)

func (s *server) credentialsOf(w http.ResponseWriter, r *http.Request) credentials {
	c := &exchangeOf(w).credentials
	scheme, offered, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !c.checked && s.Token != "" && (!strings.EqualFold(scheme, "Bearer") || !s.isToken(offered)) {
		if c.session, c.err = s.isSignedIn(r); c.err == nil && !c.session {
			c.err = errUnauthorized
		}
	}
	c.checked = true
	return *c
}

func (s *server) authorize(w http.ResponseWriter, r *http.Request) error {
	err := s.credentialsOf(w, r).err
	if errors.Is(err, errUnauthorized) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="Subband"`)
	}
	return err
}

// refuseOtherSites keeps the pages that a user visits away from the server.
func (s *server) refuseOtherSites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var refusal error
		switch {
		case !s.isOurHost(r.Host):
			refusal = fault.New(fault.Forbidden, "a server without a token answers only as localhost or by its address, not as %s: "+
				"start it with --token, or add the name with --allow-host", options.Quote(r.Host))
		case !s.isWelcome(r):
			refusal = fault.New(fault.Forbidden, "a page of another origin may not use this server: name the origin with --cors-origin")
		default:
			next.ServeHTTP(w, r)
			return
		}
		s.serve(probing, func(http.ResponseWriter, *http.Request) error { return refusal }).ServeHTTP(w, r)
	})
}

// isOurHost stops a site that points its own name at this machine. Such a site has no token.
func (s *server) isOurHost(host string) bool {
	name := strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
	_, notAddress := netip.ParseAddr(name)
	return s.Token != "" || notAddress == nil || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || slices.Contains(s.Hosts, name)
}

// isWelcome holds for programs, our own pages, the pages that --cors-origin names, and links that a user follows.
func (s *server) isWelcome(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	reading := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case site == "same-origin", site == "none", site == "" && origin == "":
		return true
	case reading && (r.Header.Get("Sec-Fetch-Dest") == "document" || s.allowedOrigin(r) == "*"):
		return true
	case origin == "": // An <img> says only where it is.
		page, err := url.Parse(r.Referer())
		return err == nil && reading && slices.Contains(s.CORSOrigins, page.Scheme+"://"+page.Host)
	case site == "": // Browsers leave it out over plain HTTP, except to loopback.
		if _, host, _ := strings.Cut(origin, "://"); host != "" && (host == r.Host || host == r.Header.Get("X-Forwarded-Host")) {
			return true
		}
	}
	return origin != "*" && slices.Contains(s.CORSOrigins, origin)
}
