package web

// These serve the tests that run the whole service, which imports this package.
var (
	OpenTab = openTab
	Do      = tab.do
	Await   = tab.await
	Save    = tab.save
)
