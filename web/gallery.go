package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/subband-dev/subband/store"
)

const imagesInPage = 48

// SearchOf reads the gallery's search from a query or a form.
func SearchOf(fields url.Values) store.Search {
	search := store.Search{Text: strings.TrimSpace(fields.Get("q")), View: store.WholeStacks}
	if fields.Get("files") == "true" {
		search.View = store.PartsOnly
	}
	return search
}

// searchQuery undoes SearchOf.
func searchQuery(search store.Search) url.Values {
	query := url.Values{"q": {search.Text}}
	if search.View == store.PartsOnly {
		query.Set("files", "true")
	}
	return query
}

// A card is an image in the gallery, with those of its files that the search found.
type card struct {
	picture
	files store.Files
}

func (s *Site) loadGallery(r *http.Request) (shown screen, err error) {
	search := SearchOf(r.URL.Query())
	images, next, err := s.Catalog.SearchImages(r.Context(), search, r.URL.Query().Get("cursor"), imagesInPage)
	if err != nil {
		return shown, err
	}
	ids := make([]string, len(images))
	for i, image := range images {
		ids[i] = image.ID
	}
	files, err := s.Store.FilesFound(r.Context(), ids, search.Text)
	cards := make([]card, len(files))
	for i := 0; i < len(cards) && err == nil; i++ {
		cards[i].files = files[i]
		cards[i].picture, err = describe(images[i])
	}
	return screen{title: "Images", section: "/images", content: galleryPage(search, cards, next), scripts: []string{"gallery.js"}}, err
}

func (c card) name() string { return label(c.files.Name, c.ID) }

// standsFor tells of a card that is more than one file.
func (c card) standsFor() string {
	switch {
	case c.info.BandNames != nil:
		return "Product: " + strings.Join(c.info.BandNames, ", ")
	case c.info.Members != nil:
		return "Series of " + plural(len(c.info.Members), "slice")
	case c.files.Count > 1:
		return count(c.files.Count) + " identical files"
	}
	return ""
}

func (p picture) thumbnail() string {
	id := p.ID
	if p.isPartial() {
		id += ";partial=true"
	}
	return "/iiif/3/" + id + "/full/!320,320/0/default.jpg"
}
