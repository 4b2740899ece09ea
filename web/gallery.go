package web

import (
	"net/http"
	"strings"
)

const imagesInPage = 48

func (s *Site) loadGallery(r *http.Request) (screen, error) {
	search := strings.TrimSpace(r.URL.Query().Get("q"))
	images, next, err := s.Catalog.SearchImages(r.Context(), search, r.URL.Query().Get("cursor"), imagesInPage)
	pictures := make([]picture, len(images))
	for i := 0; i < len(images) && err == nil; i++ {
		pictures[i], err = describe(images[i])
	}
	return screen{title: "Images", section: "/images", content: galleryPage(search, pictures, next)}, err
}

func (p picture) thumbnail() string {
	id := p.ID
	if p.isPartial() {
		id += ";partial=true"
	}
	return "/iiif/3/" + id + "/full/!320,320/0/default.jpg"
}
