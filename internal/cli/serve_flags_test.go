package cli

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

// parse gives the settings that the server would start with.
func parse(args string, env map[string]string) (s settings, err error) {
	cmd := withSettings(&cobra.Command{Use: "subband", SilenceErrors: true, SilenceUsage: true}, environment{getenv: func(name string) string { return env[name] }},
		func(_ context.Context, parsed settings, _ environment) error { s = parsed; return nil })
	cmd.SetFlagErrorFunc(explainFlag)
	cmd.SetArgs(append([]string{}, strings.Fields(args)...))
	err = cmd.Execute()
	return s, err
}

func TestFlagsWinOverTheirTwins(t *testing.T) {
	env := map[string]string{"XDG_DATA_HOME": "/data", "DATABASE_URL": "plain", "SUBBAND_BACKEND": "gpu",
		"SUBBAND_DEVICE_MEMORY": "8GiB", "SUBBAND_TOKEN": "secret\n"}
	s, err := parse("--backend cpu --max-samples 2G --blob-url file:///my%20blobs", env)
	if err != nil || s.Backend != "cpu" || s.GPU.DeviceMemory != 8<<30 || s.Engine.Limits.Samples != 2e9 || s.Token != "secret" ||
		s.DatabaseURL != "plain" || s.Blobs.Folder != "/my blobs" || s.listen != "127.0.0.1:8080" {
		t.Errorf("got %+v, %v", s, err)
	}
	env["SUBBAND_DATABASE_URL"] = "own"
	if s, err = parse("", env); err != nil || s.DatabaseURL != "own" || s.Data != "/data/subband" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestBudgetsFollowMemory(t *testing.T) {
	s, err := parse("--data x --memory 2GiB --pixel-memory 1MiB --keep-images 1.5d", nil)
	if err != nil || s.Memory.Requests != 256<<20 || s.Memory.Results != 1<<20 || s.Keep.Images != 36*time.Hour {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operations.md")
	fixture.Need(t, "the checkout", err)
	new(settings).flags().VisitAll(func(f *flag.Flag) {
		if !strings.Contains(string(manual), "--"+f.Name+"`") {
			t.Errorf("docs/operations.md lacks --%s", f.Name)
		}
	})
}

func TestBadSettings(t *testing.T) {
	for args, phrase := range map[string]string{
		"--backend tpu":          "auto, gpu or cpu",
		"--device-memory lots":   "8GiB",
		"--device-memory 1,5GiB": "8GiB",
		"--max-upload-bytes -1":  "positive",
		"--blob-url s3://bucket": "endpoint",
		"--blob-url file://here": "file:///",
		"--keep-jobs 30":         "30d",
		"--path-prefix /a/../b":  "/tools/subband",
		"--role worker":          "--database-url",
		"--tls-cert x":           "--tls-key",
		"--allow-host http://x":  "host names",
		"--port 80":              "--help",
		"secret":                 "unexpected argument",
		"":                       "--data",
	} {
		if _, err := parse(args, nil); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: error %v lacks %q", args, err, phrase)
		}
	}
	if _, err := parse("", map[string]string{"SUBBAND_CACHE_MEMORY": "x"}); err == nil || !strings.Contains(err.Error(), "SUBBAND_CACHE_MEMORY") {
		t.Errorf("a bad twin: %v", err)
	}
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := listen(address, ""); err == nil || !strings.Contains(err.Error(), "--token") {
			t.Errorf("listening on %s without a token: %v", address, err)
		}
	}
	if help := call(t, 0, "--help").stdout; !strings.Contains(help, "--token token") || !strings.Contains(help, "SUBBAND_TOKEN") {
		t.Errorf("--help:\n%s", help)
	}
}
