package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Location is a bucket, or the keys below a prefix in one, and the way to it.
type Location struct {
	name, prefix string // the prefix is empty or ends in a slash
	endpoint     *url.URL
	region       string
	credentials  *credentials.Credentials
}

// IsURL reports whether text is meant for Parse.
func IsURL(text string) bool { return strings.HasPrefix(strings.ToLower(text), "s3://") }

// Parse reads s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME&credentials=instance].
// AWS's environment variables fill in what it leaves out. Errors never quote it, since it may hold a secret.
func Parse(text string, getenv func(string) string) (*Location, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "s3" || u.Fragment != "" || s3utils.CheckValidBucketName(u.Host) != nil {
		return nil, errors.New("it should look like s3://bucket/prefix?endpoint=https://s3.eu-west-1.amazonaws.com")
	}
	query, err := url.ParseQuery(u.RawQuery)
	take := func(name string) string { defer query.Del(name); return query.Get(name) }
	l := &Location{name: u.Host, region: cmp.Or(take("region"), getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))}
	endpoint, source := cmp.Or(take("endpoint"), getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL")), take("credentials")
	take("use_path_style") // Other tools need telling. Here the endpoint decides.
	if err != nil || len(query) > 0 {
		return nil, errors.New("its query takes only endpoint, region and credentials")
	}
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		l.prefix = prefix + "/"
	}
	if l.endpoint, err = url.Parse(endpoint); err != nil || l.endpoint.Scheme != "http" && l.endpoint.Scheme != "https" ||
		l.endpoint.Host == "" || strings.Trim(l.endpoint.Path, "/") != "" {
		return nil, errors.New("name the server with ?endpoint= or AWS_ENDPOINT_URL, such as https://s3.eu-west-1.amazonaws.com or http://localhost:8333")
	}
	l.region = cmp.Or(s3utils.GetRegionFromURL(*l.endpoint), l.region, "us-east-1")
	l.credentials, err = chooseCredentials(source, u.User, getenv)
	return l, err
}

// chooseCredentials asks the machine for its role only when told to. With no key, requests go unsigned.
func chooseCredentials(source string, user *url.Userinfo, getenv func(string) string) (*credentials.Credentials, error) {
	switch secret, _ := user.Password(); {
	case source == "instance":
		return credentials.NewIAM(""), nil
	case source == "none":
		return credentials.NewStaticV4("", "", ""), nil
	case source != "":
		return nil, errors.New("credentials must be instance or none, or else be left out to use AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case user != nil:
		return credentials.NewStaticV4(user.Username(), secret, ""), nil
	}
	return credentials.NewStaticV4(getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN")), nil
}

// URL names the location, with no secret, and ends in a slash.
func (l *Location) URL() string { return fmt.Sprintf("s3://%s/%s", l.name, l.prefix) }

// Split returns the whole bucket, and the prefix as the key of a file or folder in it.
func (l *Location) Split() (whole *Location, key string) {
	whole = new(*l)
	whole.prefix = ""
	return whole, strings.TrimSuffix(l.prefix, "/")
}
