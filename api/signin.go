package api

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/subband-dev/subband/internal/fault"
	"github.com/subband-dev/subband/web"
)

// A sign-in is a random cookie and a row in the database, so any node can check it or end it.
// The row holds a digest of the cookie that is keyed with the token, so a new token ends them all.
const (
	signInTime = 7 * 24 * time.Hour
	// signOutDelay is how long a request that waits, such as an event stream, may outlast its sign-in.
	signOutDelay = 500 * time.Millisecond
)

func (s *server) mountSignIn(router chi.Router) {
	router.Method("GET", "/signin", s.serve(listing, func(w http.ResponseWriter, r *http.Request) error {
		s.goTo(w, r, "/")
		return nil
	}))
	router.Method("POST", "/signin", s.serve(listing, s.signIn))
	router.Method("POST", "/signout", s.serve(listing, s.signOut))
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
		cookie := rand.Text()
		if err := s.Store.StartSession(r.Context(), s.sessionDigest(cookie), signInTime); err != nil {
			return err
		}
		s.setCookie(w, r, cookie, int(signInTime.Seconds()))
	}
	s.goTo(w, r, next)
	return nil
}

// signOut keeps the cookie if the session cannot be ended, so that the user can try again.
func (s *server) signOut(w http.ResponseWriter, r *http.Request) error {
	if digests := s.sessionDigests(r); digests != nil {
		if err := s.Store.EndSessions(r.Context(), digests); err != nil {
			return err
		}
	}
	s.setCookie(w, r, "", -1)
	s.goTo(w, r, "/")
	return nil
}

// goTo redirects to a path of ours, or home if it might lead elsewhere.
func (s *server) goTo(w http.ResponseWriter, r *http.Request, path string) {
	if _, err := url.ParseRequestURI(path); err != nil || path[0] != '/' || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		path = "/"
	}
	http.Redirect(w, r, s.Prefix+path, http.StatusSeeOther)
}

func (s *server) sessionDigest(cookie string) []byte {
	mac := hmac.New(sha256.New, []byte(s.Token))
	mac.Write([]byte(cookie))
	return mac.Sum(nil)
}

// sessionDigests may give several, since a browser keeps a cookie for each path.
func (s *server) sessionDigests(r *http.Request) (digests [][]byte) {
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		digests = append(digests, s.sessionDigest(cookie.Value))
	}
	return digests
}

// cookieName holds the port, since a browser shares cookies among the servers of a host.
func cookieName(r *http.Request) string { return "subband" + (&url.URL{Host: r.Host}).Port() }

func (s *server) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: cookieName(r), Value: value, Path: s.Prefix + "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"})
}

func (s *server) isSignedIn(r *http.Request) (bool, error) {
	digests := s.sessionDigests(r)
	if digests == nil {
		return false, nil
	}
	return s.Store.HasSession(r.Context(), digests)
}

// whileSignedIn returns a context that ends with the request's sign-in.
func (s *server) whileSignedIn(ctx context.Context, r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	digests := s.sessionDigests(r)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(signOutDelay):
			}
			// While the database is away, nobody can sign out, and the request has nothing to tell.
			if signedIn, err := s.Store.HasSession(ctx, digests); err == nil && !signedIn {
				cancel(fault.New(fault.Unauthorized, "the session has ended: sign in again"))
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
