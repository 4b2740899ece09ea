package container

import "github.com/subband-dev/subband/internal/source"

const dicomMetaOffset = 132

func (f *File) readDICOM(*source.File) error                                         { return Sniff([]byte{0}) }
func (f *File) readTIFF(*source.File) error                                          { return Sniff([]byte{0}) }
func (c *Codestream) joinItems(_ *source.File, r source.Range) (source.Range, error) { return r, nil }
