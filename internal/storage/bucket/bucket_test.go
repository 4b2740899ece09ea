package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func open(t *testing.T, endpoint string) *Bucket {
	t.Helper()
	location, err := Parse("s3://key:secret@scenes/team?endpoint="+endpoint, func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	b, err := location.Open()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// serve stands in for the answers of AWS that SeaweedFS does not give.
func serve(t *testing.T, handle http.HandlerFunc) *Bucket {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return open(t, server.URL)
}

func TestCredentialsForAPrefixAreEnough(t *testing.T) {
	b := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || !strings.HasPrefix(r.URL.Query().Get("prefix"), "team/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	})
	if err := b.Create(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestABucketInAnotherRegionIsNamed(t *testing.T) {
	for status, code := range map[int]string{http.StatusMovedPermanently: "PermanentRedirect", http.StatusBadRequest: "AuthorizationHeaderMalformed"} {
		b := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
		})
		_, sizeErr := b.Size(t.Context(), "a")
		for _, err := range []error{b.Create(t.Context()), sizeErr} {
			if err == nil || !strings.Contains(err.Error(), "endpoint=https://s3.eu-west-1.amazonaws.com") {
				t.Errorf("%d: %v", status, err)
			}
		}
	}
}

func TestTheEndpointIsUsedAsGiven(t *testing.T) {
	for _, host := range []string{"s3.eu-west-1.amazonaws.com", "s3.dualstack.eu-west-1.amazonaws.com"} {
		// Signing a URL makes no request.
		signed, err := open(t, "https://"+host).client.PresignedGetObject(t.Context(), "scenes", "a", time.Minute, nil)
		if err != nil || signed.Host != "scenes."+host {
			t.Errorf("%s became %v, %v", host, signed, err)
		}
	}
}

func TestARangeIsRetriedAndCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var requests atomic.Int32
	get := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"one"`)
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		w.Header().Set("Content-Range", "bytes 0-3/9")
		w.Header().Set("Content-Length", "4")
		w.WriteHeader(http.StatusPartialContent)
		switch requests.Add(1) {
		case 1:
			_, _ = fmt.Fprint(w, "ab")
		case 2:
			_, _ = fmt.Fprint(w, "abcd")
		default:
			cancel()
			<-r.Context().Done()
		}
	}).Ranges("a")
	p := make([]byte, 4)
	if version, err := get(ctx, p, 0); err != nil || string(p) != "abcd" || version.Size != 9 || version.Tag != `"one"` {
		t.Errorf("read %q of %+v, %v", p, version, err)
	}
	if _, err := get(ctx, p, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled read gave %v", err)
	}
}
