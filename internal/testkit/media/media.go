// Package media makes small images and PDFs for tests. Each is a string of bytes, as testkit.Write takes it.
package media

import (
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"strings"
)

// PNG returns a picture of stripes. Each shade gives other bytes.
func PNG(width, height int, shade uint8) string {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		x, y := i%width, i/width
		picture.Set(x, y, color.RGBA{R: shade, G: uint8((x + y) / 20 % 2 * 160), B: 200, A: 255})
	}
	var out strings.Builder
	_ = png.Encode(&out, picture) // A strings.Builder takes everything.
	return out.String()
}

// PDF returns a document of empty pages.
func PDF(pages int) string {
	var kids strings.Builder
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", ""}
	for range pages {
		objects = append(objects, "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] >>")
		fmt.Fprintf(&kids, "%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Kids [%s] /Count %d >>", &kids, pages)
	body, table := "%PDF-1.4\n", "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%[1]sxref\n0 %[2]d\n%[3]strailer\n<< /Size %[2]d /Root 1 0 R >>\nstartxref\n%[4]d\n%%%%EOF\n",
		body, len(objects)+1, table, len(body))
}

// Base64 encodes a file as providers take it.
func Base64(file string) string { return base64.StdEncoding.EncodeToString([]byte(file)) }

// UserMessage returns, as JSON, a conversation of one user message with these parts, each JSON itself.
func UserMessage(parts ...string) string {
	return `[{"role": "user", "content": [` + strings.Join(parts, ", ") + `]}]`
}
