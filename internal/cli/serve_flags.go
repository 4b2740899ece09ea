package cli

import (
	"flag"
	"log/slog"

	"github.com/subband-dev/subband/internal/codec/codestream"
	"github.com/subband-dev/subband/internal/server"
)

func (s *settings) flags() *flag.FlagSet {
	f := flag.NewFlagSet("subband", flag.ContinueOnError)
	s.Config, s.logFormat = server.Defaults(), "text"
	f.StringVar(&s.listen, "listen", "127.0.0.1:8080", "the `address` to serve on")
	f.StringVar(&s.Data, "data", "", "the `folder` for the managed Postgres and the blobs (default: a per-user folder)")
	f.StringVar(&s.DatabaseURL, "database-url", "", "the `URL` of an existing Postgres (default: manage a private one)")
	f.StringVar(&s.blobURL, "blob-url", "", "where files are kept, as a file:// or s3:// `URL` (default: under --data)")
	f.Var(&s.importRoots, "import-root", "a `folder`, or an s3://, http:// or https:// URL, below which POST /v1/images may name files; repeat it for several")
	f.BoolVar(&s.requireGPU, "require-gpu", false, "refuse to start without a hardware GPU, instead of answering on the CPU")
	f.Var(oneOf(&s.Role, "all", "api", "worker"), "role", "this node's `part` in a cluster: all, api or worker")
	f.Var(oneOf(&s.Backend, "auto", "gpu", "cpu"), "backend", "the `backend` of requests that name none: auto, gpu or cpu")
	f.IntVar(&s.GPU.DevicesPerAdapter, "devices-per-adapter", 1, "the `number` of logical devices to open on each adapter, to try several GPUs on one")
	f.Var(oneOf(&s.logFormat, "text", "json"), "log-format", "the `format` of the log: text or json")
	f.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "the least `level` that is logged: debug, info, warn or error")
	f.Var((*period)(&s.Keep.Jobs), "keep-jobs", "delete a job this `time` after its end, such as 30d (default: never)")
	f.Var((*period)(&s.Keep.Outputs), "keep-outputs", "delete a decode job's outputs this `time` after its end (default: never)")
	f.Var((*period)(&s.Keep.Images), "keep-images", "delete an image, with its results, this `time` after its last upload (default: never)")
	s.engineFlags(f)
	s.accessFlags(f)
	s.limitFlags(f)
	s.memoryFlags(f)
	return f
}

// engineFlags are those of every command that decodes.
func (s *settings) engineFlags(f *flag.FlagSet) {
	file := &s.Engine.Limits
	*file = codestream.Limits{Samples: codestream.DefaultSamples, Components: codestream.DefaultComponents,
		Tiles: codestream.DefaultTiles, Packets: codestream.DefaultPackets}
	f.Var(amountOf(&file.Samples), "max-samples", "the most `samples` in an image, over all its components and frames")
	f.Var(amountOf(&file.Components), "max-components", "the most `components` in an image")
	f.Var(amountOf(&file.Tiles), "max-tiles", "the most `tiles` in an image")
	f.Var(amountOf(&file.Packets), "max-packets", "the most `packets` in an image")
	f.Var(amountOf(&s.Engine.MaxPixelBytes), "max-output-bytes", "the most `bytes` of pixels from one decode (default: 4Gi)")
	f.Var(amountOf(&s.memory), "memory", "the `bytes` of host memory to keep within (default: the machine's or the container's)")
	f.Var(amountOf(&s.GPU.DeviceMemory), "device-memory", "the `bytes` to use on each device, such as 8GiB (default: from the device)")
}

func (s *settings) accessFlags(f *flag.FlagSet) {
	f.StringVar(&s.Token, "token", "", "the bearer `token` that clients must send; required to listen beyond loopback")
	f.Var((*origins)(&s.CORSOrigins), "cors-origin", "the `origins` whose pages may call the server, with commas or repeated; * opens IIIF alone to all")
	f.Var((*hosts)(&s.Hosts), "allow-host", "the `names`, beside localhost, by which a server without a token may be called")
	f.Var((*prefix)(&s.Prefix), "path-prefix", "the `path` under which a proxy shows the server, such as /subband")
	f.StringVar(&s.certificate, "tls-cert", "", "the PEM `file` of a certificate chain, to serve HTTPS")
	f.StringVar(&s.key, "tls-key", "", "the PEM `file` of its private key")
}

func (s *settings) limitFlags(f *flag.FlagSet) {
	f.Var(amountOf(&s.MaxUploadBytes), "max-upload-bytes", "the most `bytes` in the body of an upload")
	f.Var(amountOf(&s.MaxItems), "max-items", "the most `inputs` in one job")
	f.Var(amountOf(&s.MaxQueuedItems), "max-queued-items", "the backlog of `items` at which new jobs get a 429")
	f.Var((*period)(&s.MaxRequestTime), "max-request-time", "the most `time` for one request, its bodies included")
	f.Var((*period)(&s.ClientTimeout), "client-timeout", "the `time` after which a client that has stalled is dropped")
}

func (s *settings) memoryFlags(f *flag.FlagSet) {
	f.Var(amountOf(&s.Memory.Caches), "cache-memory", "the `bytes` for indexes and prepared executions (default: an eighth of --memory, up to 1Gi)")
	f.Var(amountOf(&s.Memory.Requests), "request-memory", "the `bytes` for requests in progress; more get a 429 (default: an eighth of --memory, up to 1Gi)")
	f.Var(amountOf(&s.Memory.Results), "pixel-memory", "the `bytes` for decoded pixels, zones and other large results (default: a quarter of --memory, up to 4Gi)")
}
