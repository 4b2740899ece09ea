package jpeg2000_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"log"
	"os"

	"github.com/subband-dev/subband/jpeg2000"
)

// Importing the package is enough for image.Decode.
func Example() {
	file, err := os.Open("testdata/gradient.jph")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()

	img, format, err := image.Decode(file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %T %v %v\n", format, img, img.Bounds(), img.At(100, 50))
	// Output: jpeg2000 *image.RGBA (0,0)-(256,128) {100 50 200 255}
}

func ExampleDecodeSamples() {
	file, err := os.Open("testdata/gradient.jph")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()

	samples, err := jpeg2000.DecodeSamples(context.Background(), file, jpeg2000.Options{Region: image.Rect(100, 50, 103, 51)})
	if err != nil {
		log.Fatal(err)
	}
	for _, band := range samples.Bands {
		fmt.Println(band.Depth, band.Signed, band.Values)
	}
	// Output:
	// 8 false [100 101 102]
	// 8 false [50 50 50]
	// 8 false [200 200 200]
}

func ExampleDecodeConfig() {
	file, err := os.Open("testdata/gradient.jph")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()

	config, err := jpeg2000.DecodeConfig(file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.Width, config.Height)
	// Output: 256 128
}

// This decodes the right half at a quarter of the resolution, and reads only the bytes for that.
func ExampleDecodeWithOptions() {
	file, err := os.Open("testdata/gradient.jph")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()

	options := jpeg2000.Options{Region: image.Rect(128, 0, 256, 128), Reduce: 2}
	img, err := jpeg2000.DecodeWithOptions(context.Background(), file, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(img.Bounds())
	// Output: (32,0)-(64,32)
}

func ExampleDecode_errors() {
	file, err := os.Open("testdata/gradient.jph")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()

	switch _, err := jpeg2000.Decode(io.LimitReader(file, 300)); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		fmt.Println("cut short")
	case errors.Is(err, jpeg2000.ErrMalformed):
		fmt.Println("damaged")
	case errors.Is(err, jpeg2000.ErrUnsupported):
		fmt.Println("valid, but beyond this package")
	}
	// Output: cut short
}
