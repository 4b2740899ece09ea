package cli

import (
	"errors"
	"net/url"
	"strings"
)

// origins holds each as a browser's Origin header spells it.
type origins []string

func (o *origins) String() string { return strings.Join(*o, ",") }

func (o *origins) Set(list string) error {
	for origin := range strings.SplitSeq(strings.ToLower(list), ",") {
		origin = strings.TrimSuffix(strings.TrimSpace(origin), "/")
		if origin != "*" {
			u, err := url.Parse(origin)
			if err != nil || u.Hostname() == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
				return errors.New("must be * alone, or a scheme and host with no path, such as https://viewer.example.org")
			}
			origin = strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
		}
		*o = append(*o, origin)
	}
	return nil
}
