package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/subband-dev/subband/internal/testkit/fixture"
	"github.com/subband-dev/subband/internal/testkit/servertest"
)

// viewerPage's shows tells whether the canvas has about that colour at a pixel of the image.
const viewerPage = `<!doctype html><div id="view" style="width: 450px; height: 350px"></div>
<script src="%[1]s/assets/lib/openseadragon.min.js"></script>
<script>
const viewer = OpenSeadragon({ id: "view", tileSources: "%[1]s/iiif/3/%[2]s/info.json", crossOriginPolicy: "Anonymous",
  drawer: "canvas", showNavigationControl: false, animationTime: 0 });
const failures = [];
for (const event of ["open-failed", "tile-load-failed"]) viewer.addHandler(event, e => failures.push(e.message));
function shows(x, y, color) {
  const at = viewer.world.getItemAt(0)?.imageToViewerElementCoordinates(new OpenSeadragon.Point(x + 0.5, y + 0.5));
  const pixel = at && viewer.drawer.canvas.getContext("2d").getImageData(at.x, at.y, 1, 1).data;
  return pixel?.[3] == 255 && color.every((value, i) => Math.abs(value - pixel[i]) < 12);
}
</script>`

// The page is of another origin, so its canvas can be read only if CORS works too.
func TestOpenSeadragonShowsAStoredImage(t *testing.T) {
	// Each quarter has a colour, and stripes that blur into one tone unless the finest tiles show.
	file := fixture.OpenJPEG(t, fixture.Paint(fixture.Spec{Width: 1801, Height: 1399, Components: 3}, func(c, x, y int) int32 {
		return int32([]int{x / 901 * 200, y / 700 * 200, 100}[c] + x%2*50)
	}), "-t", "256,256")
	pages := http.NewServeMux()
	other := httptest.NewServer(pages)
	t.Cleanup(other.Close)
	service := servertest.Start(t, servertest.Config{Backend: "cpu", CORSOrigins: []string{other.URL}})
	id := site{t: t, url: service}.store("", file)
	pages.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, viewerPage, service, id) })

	tab := openTab(t)
	tab.do(chromedp.EmulateViewport(500, 400), chromedp.Navigate(other.URL))
	tab.await(`shows(100, 100, [25, 25, 125]) && shows(1700, 100, [225, 25, 125]) && shows(100, 1300, [25, 225, 125]) && shows(1700, 1300, [225, 225, 125])`)

	tab.await(`viewer.viewport.fitBounds(viewer.viewport.imageToViewportRectangle(1783, 1385, 18, 14), true)`)
	tab.await(`shows(1790, 1390, [200, 200, 100]) && shows(1799, 1397, [250, 250, 150]) && failures.length == 0`)

	// The options reach the tiles through the id in info.json.
	tab.await(`viewer.open(viewer.tileSources + "?bands=3,2,1&window=0,500")`)
	tab.await(`shows(100, 100, [64, 13, 13]) && shows(1700, 100, [64, 13, 115]) && failures.length == 0`)
}
