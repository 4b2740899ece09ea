package api

import "github.com/subband-dev/subband/internal/server/openapi"

// The meanings of the bodies' fields. A test fails for one that has none.

var problemFields = openapi.Fields{
	"type":   "Always `about:blank`.",
	"title":  "The name of the status.",
	"status": "The HTTP status.",
	"code":   "For programs to act on.",
	"detail": "The cause, and the way out.",
}

var warningFields = openapi.Fields{
	"code":   "For programs to act on.",
	"detail": "What was found, and what was done about it.",
	"count":  "In a pool: the items that have a warning of this code.",
}

var jobRequestFields = openapi.Fields{
	"kind":    "What each item gives: statistics, which are also pooled; pixels; a verdict; or the file as HTJ2K.",
	"inputs":  "One for each item, in order. An image that is listed twice counts twice.",
	"options": "For every input, unless it has its own.",
}

var jobFields = openapi.Fields{
	"id":          "A UUID, which sorts after those of earlier jobs.",
	"kind":        "As in the request.",
	"options":     "The request's, but for `zones` and those at their defaults.",
	"state":       "`queued`, `running`, `succeeded`, `failed` or `cancelled`. A job that ran all its items has succeeded, unless every one failed.",
	"total":       "The items, one for each input.",
	"done":        "Those that succeeded.",
	"failed":      "Those that did not, or whose image has been deleted since.",
	"invalid":     "Of a `validate` job: the items that succeeded, and whose file is not valid.",
	"created_at":  "When it was stored, in UTC.",
	"started_at":  "When its first items were taken up, or null.",
	"finished_at": "When it reached its final state, or null.",
	"pooled":      "Of a `stats` job: the statistics of its items so far.",
}

var pooledFields = openapi.Fields{
	"bands":    "The statistics, by band.",
	"warnings": "Those of the items, each with a `count`, and the pool's own.",
	"items":    "The items that are in it.",
	"left_out": "Those that are not.",
	"complete": "Whether it is final, and the job was not cancelled.",
}

var itemFields = openapi.Fields{
	"index":  "Its place among the inputs, from 0.",
	"image":  "The id of its image, or of the first of several.",
	"images": "The id for each name, if the input names several.",
	"name":   "The input's, or else its image's.",
	"state":  "`queued`, `succeeded`, `failed` or `cancelled`.",
	"result": "If it succeeded.",
	"error":  "If it failed.",
}

var bandFields = openapi.Fields{
	"name":                "Such as `b1`, a product's `B04`, or the expression.",
	"count":               "The pixels that were counted.",
	"sum":                 "Of their values.",
	"mean":                "`sum` over `count`.",
	"min":                 "The least value.",
	"max":                 "The greatest value.",
	"var":                 "The variance, with `ddof`.",
	"std":                 "Its square root.",
	"sum_exact":           "The sum of whole numbers as text, for readers that would round it.",
	"masked_pixels":       "The pixels that were left out.",
	"valid_percent":       "The share that was counted.",
	"positive_infinities": "How many of those counted are +∞.",
	"negative_infinities": "How many are −∞.",
	"histogram":           "`[counts, edges]`, or with `categorical` `[counts, values]`.",
}

var zoneFields = openapi.Fields{
	"index":      "Its place among the zones, from 0.",
	"id":         "A GeoJSON feature's.",
	"name":       "From a feature's properties.",
	"properties": "All of those, as they were written.",
	"region":     "x, y, width and height, unless it is a polygon.",
	"bands":      "Its statistics.",
}

var resultFields = openapi.Fields{
	"job":          "The job that keeps this result, or null.",
	"image":        "The id of the image.",
	"images":       "The id for each name, if the input names several.",
	"region":       "x, y, width and height at full resolution, as cropped.",
	"reduce":       "How often the size was halved.",
	"level":        "The level of the pyramid that was read.",
	"frame":        "The first frame that was read.",
	"frames":       "How many were.",
	"partial":      "Set if the file lacks some of its data.",
	"sensing_time": "Of a product.",
	"bands":        "The statistics of each band or expression.",
	"zones":        "Those of each zone, or each cell of the grid.",

	"applied":                  "The options that shaped the statistics, with their defaults.",
	"applied.left_out":         "Which of the file's own declarations left pixels out.",
	"applied.nodata_range":     "The lowest and highest stored values that the file declares empty.",
	"applied.unit":             "Of the values, if the file names it.",
	"applied.images":           "How each of several images was read.",
	"applied.ignore_declared":  "Only in jobs of the first release: what the file declares empty was counted.",
	"applied.blend":            "Only in jobs of the first release: `reduce` blended whatever the samples stand for.",
	"applied.unchecked_images": "Only in jobs of the first release: images were combined whatever their places and formats.",
	"applied.guess_zones_crs":  "Only in jobs of the first release: GeoJSON was in pixels unless it lay on the map.",

	"pixels":        "Describes a decode's output.",
	"pixels.format": "As the option.",
	"pixels.dtype":  "The samples' type, by numpy's name.",
	"pixels.shape":  "The array's.",
	"validation":    "A validation's verdict.",

	"transcoding":               "Describes a transcoding's output.",
	"transcoding.format":        "`jph` or `j2c`.",
	"transcoding.source_sha256": "The hash of the source's samples, as in a validation.",
	"transcoding.output_sha256": "That of the output's, which is equal.",
	"transcoding.source_bytes":  "The source's size.",
	"transcoding.output_bytes":  "The output's.",
	"transcoding.source_layers": "The quality layers that were merged into one.",

	"backend":              "Where the work ran.",
	"backend.kind":         "`gpu` or `cpu`.",
	"backend.device":       "The device's name.",
	"backend.cache":        "Whether the prepared execution was cached: `hit`, `miss` or `bypass`.",
	"backend.decompressed": "`host`, for an image that is not JPEG 2000.",
	"warnings":             "Quirks that did not stop the work.",
	"timings_ms":           "In milliseconds.",
	"timings_ms.queue":     "The wait for a device.",
	"timings_ms.prepare":   "Reading and planning.",
	"timings_ms.execute":   "Decoding and counting.",
}

var validationFields = openapi.Fields{
	"valid":                "Whether there is no departure and no damaged tile.",
	"coding":               "What the headers say, or null if they cannot be read.",
	"departures":           "The places where the file breaks its standard or the `profile`, by offset. At most 1,000 are listed.",
	"departures.code":      "For programs to act on.",
	"departures.offset":    "The byte of the file.",
	"departures.detail":    "What is wrong there.",
	"departure_count":      "How many there are in all.",
	"damaged_tiles":        "The tiles that do not decode whole. At most 1,000 are listed.",
	"damaged_tiles.level":  "Of the pyramid.",
	"damaged_tiles.frame":  "From 0.",
	"damaged_tiles.tile":   "Its number, from 0.",
	"damaged_tiles.region": "x, y, width and height in full-resolution pixels.",
	"damaged_tiles.code":   "`malformed` or `truncated`.",
	"damaged_tiles.offset": "The byte of the file, where it is known.",
	"damaged_tiles.detail": "What is wrong with it.",
	"damaged_tile_count":   "How many there are in all.",
	"sha256":               "Of the samples, unless some are lost.",
	"component_sha256":     "The same, for each component.",
}

var imageRowFields = openapi.Fields{
	"id":         "The file's SHA-256. For a linked file, a hash of its place and version.",
	"name":       "The latest that it was given.",
	"names":      "All that it was given, the latest last.",
	"more_names": "Set where `names` has only the latest 20. `GET /v1/images/{id}` has them all.",
	"link":       "Where a linked file lies.",
	"bytes":      "The file's size. For a stack, that of its list of members.",
	"created_at": "When it was first stored, in UTC.",
}

var headerFields = openapi.Fields{
	"container": "`j2k`, `jp2`, `jph`, `dicom`, `tiff`, `png`, `jpeg`, `npy`, `raw`, `series`, `product` or `unknown`.",
	"coder":     "`classic`, `ht` or `mixed`; `none` for what is not JPEG 2000.",
	"width":     "In pixels, at full resolution.",
	"height":    "Likewise.",
	"frames":    "How many it has, such as slices or pages.",

	"components":             "As they are stored.",
	"components.width":       "In samples.",
	"components.height":      "Likewise.",
	"components.depth":       "The bits of a sample.",
	"components.signed":      "Whether samples may be negative.",
	"components.float":       "Whether they are floating-point.",
	"components.subsampling": "The pixels to a sample, across and down.",

	"offset":          "The first pixel's place on the canvas.",
	"tile_size":       "The width and height of a tile.",
	"tiles":           "How many there are.",
	"levels":          "The highest `reduce`.",
	"layers":          "The quality layers.",
	"progression":     "The order of the packets, such as `RPCL`.",
	"reversible":      "Whether every component has the 5/3 wavelet.",
	"color_transform": "Whether the codestream has one of its own.",
	"block_size":      "The width and height of a code-block.",
	"block_modes":     "The code-blocks' coding styles.",
	"precinct_sizes":  "Widths and heights, from the coarsest resolution on.",

	"bands":             "How many there are with `color=auto`.",
	"color_space":       "As the container declares it.",
	"palette":           "Whether the samples are indices of colours.",
	"alpha":             "Whether a band is opacity.",
	"icc_bytes":         "The size of the ICC profile, or 0.",
	"pixels_per_metre":  "Across and down.",
	"pixel_spacing":     "In millimetres, across and down.",
	"microns_per_pixel": "Of a slide, across and down.",
	"crs":               "The coordinate reference system.",
	"transform":         "From pixels to the `crs`, in GDAL's order.",

	"pyramid":            "The levels of a slide or a TIFF file.",
	"pyramid.width":      "In the level's own pixels.",
	"pyramid.height":     "Likewise.",
	"pyramid.frames":     "How many the level has.",
	"pyramid.tile_size":  "The width and height of its tiles.",
	"pyramid.downsample": "Full-resolution pixels to one of its own, across and down.",

	"dtype":           "Of an array, by numpy's name.",
	"transfer_syntax": "Of DICOM, as a UID.",
	"photometric":     "DICOM's Photometric Interpretation.",
	"compression":     "Of TIFF, by its number.",
	"nodata":          "The stored value that the file declares empty.",
	"nodata_range":    "The lowest and highest such values, if there are several.",
	"mask":            "Whether the file has a mask of empty pixels.",
	"missing_tiles":   "Whether it omits some tiles.",

	"members":       "The ids of a stack's images: by frame, or by band and resolution.",
	"position":      "Of a series' first pixel, in the patient's millimetres.",
	"orientation":   "The directions of a series' rows and columns.",
	"slice_spacing": "The median distance between its frames, in millimetres.",
	"band_names":    "Of a product.",
	"resolutions":   "Of a product's bands, in metres.",
	"sensing_time":  "Of a product.",

	"rescale":         "What `rescale=true` applies to the first frame.",
	"rescale.scale":   "Multiplies a stored value.",
	"rescale.offset":  "Is then added.",
	"rescales":        "In its place, by band, where they differ.",
	"rescales.scale":  "Multiplies a stored value.",
	"rescales.offset": "Is then added.",
	"rescale_table":   "Set if a lookup table takes its place.",
	"unit":            "Of the values with `rescale=true`.",
	"warnings":        "Quirks of the file.",
}

var deviceFields = openapi.Fields{
	"name":    "The adapter's, or the processor's.",
	"kind":    "`gpu`, `software` or `cpu`.",
	"health":  "`idle` until it is opened, then `ok` or `failed`.",
	"failure": "Why it has failed.",

	"memory":              "The device's.",
	"memory.budget":       "The most that it may use.",
	"memory.used":         "All of its buffers: the next three, and room that they have freed.",
	"memory.arena":        "That batches run in.",
	"memory.prepared":     "Of prepared executions.",
	"memory.slots":        "Of resident arrays.",
	"memory.spilled":      "Of arrays that were moved to host memory, outside the budget.",
	"memory.host_staging": "Of buffers for copies, also in host memory.",

	"cache":               "Of prepared executions.",
	"cache.hits":          "Those that were found.",
	"cache.misses":        "Those that had to be prepared.",
	"cache.evictions":     "Those that made way for others.",
	"cache.bypasses":      "Those that were over the budget, and so not kept.",
	"cache.entries":       "Those that it holds.",
	"cache.host_bytes":    "Their size in host memory.",
	"cache.device_bytes":  "Their size on the device.",
	"cache.host_budget":   "The limit of `host_bytes`.",
	"cache.device_budget": "The limit of `device_bytes`.",

	"largest":              "The images that take the most of the cache.",
	"largest.image":        "The image's id.",
	"largest.entries":      "Its prepared executions.",
	"largest.host_bytes":   "Their size in host memory.",
	"largest.device_bytes": "Their size on the device.",
	"stages":               "Time by stage, in the order that work goes through them.",
	"stages.name":          "The stage's.",
	"stages.seconds":       "Summed over workers.",
	"kernels":              "Time by kernel or copy, the longest first.",
	"kernels.name":         "The kernel's.",
	"kernels.seconds":      "By the device's own clock.",

	"faults":            "Batches that failed.",
	"opens":             "How often the device was opened.",
	"batches":           "Those that it ran.",
	"blocks":            "The code-blocks in them.",
	"uploaded_bytes":    "Sent to the device.",
	"spills":            "Shards of arrays that were moved to host memory.",
	"reloads":           "Uploads from there.",
	"bind_groups":       "Those that it holds.",
	"bind_group_hits":   "How often one was used again.",
	"bind_group_misses": "How often one was made.",
}

var iiifInfoFields = openapi.Fields{
	"@context":           "That of the Image API 3.",
	"id":                 "The base URI.",
	"type":               "`ImageService3`.",
	"protocol":           "The Image API's URI.",
	"profile":            "The level of compliance.",
	"width":              "In pixels, at full resolution.",
	"height":             "Likewise.",
	"maxWidth":           "Of a picture that may be asked for.",
	"maxHeight":          "Likewise.",
	"maxArea":            "Likewise, in pixels.",
	"sizes":              "Preferred sizes of the whole image.",
	"sizes.width":        "In pixels.",
	"sizes.height":       "Likewise.",
	"tiles":              "Preferred tiles.",
	"tiles.width":        "In pixels.",
	"tiles.height":       "Likewise.",
	"tiles.scaleFactors": "The reductions at which there are tiles.",
	"extraFormats":       "Beyond the profile's.",
	"extraQualities":     "Likewise.",
	"extraFeatures":      "Likewise.",
}

var iiifViewFields = openapi.Fields{
	"bands":    "Those that are shown, from 1, without alpha.",
	"frame":    "The one that is shown.",
	"window":   "The values shown as black and white.",
	"inverted": "Whether the window's low end is white.",
}
