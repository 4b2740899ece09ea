package container

import "github.com/subband-dev/subband/internal/storage/source"

// Box is the type of a box, and where its content lies.
type Box struct {
	Kind    string
	Content source.Range
}

// TopBoxes lists the boxes of a JP2 or JPH file that are in no other. It gives none for any other kind of file.
func TopBoxes(src *source.Source) (list []Box, err error) {
	boxes, err := (&boxReader{src: src}).top()
	for _, b := range boxes {
		list = append(list, Box{b.name(), b.content})
	}
	return list, err
}

// top stops at the first box that does not fit the file, and keeps that only if it is the codestream's.
func (r *boxReader) top() (list []box, err error) {
	size := r.src.Size()
	head, err := r.src.View(source.Range{Length: min(int64(len(boxSignature)), size)}, nil)
	if err != nil || string(head) != boxSignature {
		return nil, err
	}
	for offset := int64(0); offset < size; {
		b, whole, err := r.next(offset, size)
		if err != nil || !whole || b.content.Length < 0 || b.kind == [4]byte{} || b.content.End() > size && b.name() != "jp2c" {
			return list, err
		}
		list, offset = append(list, b), b.content.End()
	}
	return list, nil
}
