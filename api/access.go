package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/subband-dev/subband/internal/fault"
)

// isToken compares digests, so that the time taken tells nothing of the token, not even its length.
func (s *server) isToken(offered string) bool {
	have, want := sha256.Sum256([]byte(offered)), sha256.Sum256([]byte(s.Token))
	return subtle.ConstantTimeCompare(have[:], want[:]) == 1
}

func (s *server) authorize(w http.ResponseWriter, r *http.Request) error {
	scheme, offered, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if s.Token == "" || strings.EqualFold(scheme, "Bearer") && s.isToken(strings.TrimSpace(offered)) {
		return nil
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="Subband"`)
	return fault.New(fault.Unauthorized, "the token is missing or wrong: send the server's --token as the header `Authorization: Bearer TOKEN`")
}

// authorizeBrowser also takes the token as a password, which a browser can ask for. Browsers then
// send it unasked, so it opens nothing but the dashboard and its pictures.
func (s *server) authorizeBrowser(w http.ResponseWriter, r *http.Request) error {
	if _, password, ok := r.BasicAuth(); ok && s.isToken(password) || s.authorize(w, r) == nil {
		return nil
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="Subband", charset="UTF-8"`)
	return fault.New(fault.Unauthorized, "sign in with any user name, and the server's --token as the password")
}

// refuseOtherSites keeps the pages that a user visits from posting to a server on their machine.
func (s *server) refuseOtherSites(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(s.serve(func(http.ResponseWriter, *http.Request) error {
		return fault.New(fault.Forbidden, "a page of another origin may not change anything here: call the API from a program, or from the same origin")
	}))
	for _, origin := range s.CORSOrigins {
		_ = protection.AddTrustedOrigin(origin) // It refuses "*", which is to open only IIIF.
	}
	return protection.Handler(next)
}
