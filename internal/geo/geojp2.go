package geo

// GeoJP2UUID starts the uuid box whose content is a GeoTIFF.
const GeoJP2UUID = "\xB1\x4B\xF8\xBD\x08\x3D\x4B\x43\xA5\xAE\x8C\xD7\xD5\xA6\xCE\x03"
