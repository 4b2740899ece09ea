// The libraries in assets/lib set these. The other files here are their makers' own declarations.
import OpenSeadragonLibrary = require("./openseadragon");
import uPlotLibrary = require("./uplot");

declare global {
  interface Window {
    OpenSeadragon: typeof OpenSeadragonLibrary;
    uPlot: typeof uPlotLibrary;
  }
}
