package eval

// Part is a piece of a message's content: a text, or else an attachment.
type Part struct {
	Text       string
	Attachment *Attachment
}

// Attachment is an image or a PDF in a message.
type Attachment struct {
	// MediaType is image/png, image/jpeg, image/gif, image/webp or application/pdf. It may be "" for a URL.
	MediaType string
	// Name is the file's name, if it has one.
	Name string
	// URL is set for an attachment that the provider is to fetch. assay has none of its bytes.
	URL string
	// Detail is OpenAI's setting for how closely the model looks at an image.
	Detail string
	// Data is the content, unless there is a URL.
	Data []byte
}

// IsPDF tells a document from an image.
func (a *Attachment) IsPDF() bool { return a.MediaType == "application/pdf" }

// Bytes returns the content of an attachment that has no URL.
func (a *Attachment) Bytes() ([]byte, error) { return a.Data, nil }
