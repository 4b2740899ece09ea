package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/web"
)

// A sign-in is a cookie that holds its own end, signed with the token. So any node can check it,
// and a new token ends them all.
const signInTime = 7 * 24 * time.Hour

func (s *server) mountSignIn(router chi.Router) {
	router.Get("/signin", func(w http.ResponseWriter, r *http.Request) { s.goTo(w, r, "/") })
	router.Post("/signin", s.serve(s.signIn))
	router.Post("/signout", func(w http.ResponseWriter, r *http.Request) {
		s.setCookie(w, r, "", -1)
		s.goTo(w, r, "/")
	})
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(nil, r.Body, 64<<10)
	if err := r.ParseForm(); err != nil {
		return invalid("the sign-in form does not parse: send the fields token and next")
	}
	next := r.PostForm.Get("next")
	if s.Token != "" {
		if !s.isToken(r.PostForm.Get("token")) {
			s.Logger.Warn("a sign-in was refused", "client", r.RemoteAddr)
			web.SignInPage(w, r, web.SignIn{Prefix: s.Prefix, Next: next, Refused: true})
			return nil
		}
		s.setCookie(w, r, s.signed(time.Now().Add(signInTime).Unix()), int(signInTime.Seconds()))
	}
	s.goTo(w, r, next)
	return nil
}

// goTo redirects to a path of ours, or home if it might lead elsewhere.
func (s *server) goTo(w http.ResponseWriter, r *http.Request, path string) {
	if _, err := url.ParseRequestURI(path); err != nil || path[0] != '/' || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		path = "/"
	}
	http.Redirect(w, r, s.Prefix+path, http.StatusSeeOther)
}

func (s *server) signed(end int64) string {
	mac := hmac.New(sha256.New, []byte(s.Token))
	_, _ = fmt.Fprint(mac, "signed in until ", end)
	return fmt.Sprintf("%d.%x", end, mac.Sum(nil))
}

// cookieName holds the port, since a browser shares cookies among the servers of a host.
func cookieName(r *http.Request) string { return "subband" + (&url.URL{Host: r.Host}).Port() }

func (s *server) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: cookieName(r), Value: value, Path: s.Prefix + "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"})
}

func (s *server) isSignedIn(r *http.Request) bool {
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		text, _, _ := strings.Cut(cookie.Value, ".")
		if end, err := strconv.ParseInt(text, 10, 64); err == nil && time.Now().Unix() < end && hmac.Equal([]byte(cookie.Value), []byte(s.signed(end))) {
			return true
		}
	}
	return false
}
