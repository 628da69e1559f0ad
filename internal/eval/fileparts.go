package eval

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/problem"
)

const partExample = `write it as {"type": "image", "path": "receipt.png"} or {"type": "file", "path": "contract.pdf"}`

// AttachmentFinder finds the content of an attachment that a case names by its Path or its SHA256, and fills in the other fields. Its
// error is a problem.Problem whose Cause, such as "is empty", is meant to follow the attachment's name.
type AttachmentFinder func(a *Attachment) error

// filePart is an image or file part of a message. assay, OpenAI and Anthropic each nest and name the same
// few keys in their own way. Here the keys are at one level, with one name each.
type filePart map[string]string

// parseFilePart returns nil for a part that is not an image or a file.
func parseFilePart(part any) filePart {
	fields, _ := part.(map[string]any)
	kind, _ := fields["type"].(string)
	switch kind = strings.ToLower(kind); kind {
	case "image", "image_url", "input_image", "file", "input_file", "document":
	default:
		return nil
	}
	f := filePart{}
	f.add(fields)
	f["type"] = kind
	return f
}

func (f filePart) add(fields map[string]any) {
	for key, value := range fields {
		nested, isMap := value.(map[string]any)
		switch {
		case value == nil || key == "cache_control" || key == "type":
		case isMap && (key == "source" || key == "image_url" || key == "file"):
			if nested["type"] == "text" || nested["type"] == "content" { // Anthropic's documents of plain text
				f[key] = Text(value)
			}
			f.add(nested)
		case key == "image_url" || key == "file_url":
			f["url"] = Text(value)
		case key == "file_data":
			f["data"] = Text(value)
		case key == "filename" || key == "title":
			f["name"] = Text(value)
		default:
			f[key] = Text(value)
		}
	}
}

// sourceKeys lists the keys that say where the content is.
func (f filePart) sourceKeys() []string {
	return slices.DeleteFunc([]string{"path", "url", "data", "file_id"}, func(key string) bool { return f[key] == "" })
}

// unknownKey returns the first key that assay does not know, or "".
func (f filePart) unknownKey() string {
	known := []string{"type", "path", "url", "data", "file_id", "name", "detail", "media_type"}
	if f["sha256"] != "" {
		known = append(known, "sha256", "size", "width", "height", "pages")
	}
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if !slices.Contains(known, key) {
			return key
		}
	}
	return ""
}

// isSurelyAttachment tells an attachment from JSON that only resembles one, such as a tool's list of files.
func isSurelyAttachment(part any) bool {
	f := parseFilePart(part)
	if f == nil || f.unknownKey() != "" {
		return false
	}
	fields := part.(map[string]any)
	for _, key := range []string{"source", "image_url", "file", "file_data", "file_url"} {
		if fields[key] != nil {
			return len(f.sourceKeys()) > 0
		}
	}
	if f["sha256"] != "" {
		return f["media_type"] != ""
	}
	return mediaTypeByName(f["path"]) != "" || f["url"] != "" && mediaTypeByName(urlFileName(f["url"])) != ""
}

// mediaTypeByName guesses a type from the extension, for a file whose bytes are not available. It returns "" for an unsupported one.
func mediaTypeByName(name string) string {
	switch extension := strings.ToLower(path.Ext(strings.TrimSpace(name))); extension {
	case ".png", ".jpeg", ".gif", ".webp":
		return "image/" + extension[1:]
	case ".jpg":
		return "image/jpeg"
	case ".pdf":
		return pdfType
	}
	return ""
}

// urlFileName returns the last segment of a URL's path, or "".
func urlFileName(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Path[strings.LastIndex(parsed.Path, "/")+1:]
}

// validate finds the problems that show without reading the part's content.
func (f filePart) validate() error {
	part := "has a part of type " + Quote(f["type"])
	switch sources := f.sourceKeys(); {
	case f["file_id"] != "":
		return problem.New(part+" that names a provider's upload, "+Quote(f["file_id"])+", which assay can neither hash nor show a judge",
			partExample)
	case f.unknownKey() != "":
		return problem.New(fmt.Sprintf("%s whose %s cannot be used", part, Quote(f.unknownKey())),
			partExample+"; text goes in a part of its own")
	case len(sources) == 0 && f["sha256"] == "":
		return problem.New(part+" that names no file", partExample)
	case len(sources) > 1:
		return problem.New(fmt.Sprintf("%s with both %q and %q", part, sources[0], sources[1]), "keep one of them")
	case f["sha256"] != "" && (len(f["sha256"]) != 64 || strings.Trim(f["sha256"], "0123456789abcdef") != ""):
		return problem.New(part+` whose "sha256" is not 64 hex digits`, "remove it")
	case !slices.Contains([]string{"", "auto", "low", "high", "original"}, f["detail"]):
		return problem.New(part+` whose "detail" is `+Quote(f["detail"]), "write auto, low, high or original")
	}
	return nil
}

// attachment makes an Attachment of the part. If find is nil, one that names a file is left without its content.
func (f filePart) attachment(find AttachmentFinder) (*Attachment, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	a := &Attachment{Name: f["name"], Detail: f["detail"]}
	if !strings.Contains(f["type"], "image") {
		a.MediaType = pdfType
	}
	var err error
	switch address := strings.TrimSpace(f["url"]); {
	case f["data"] != "" || strings.HasPrefix(address, "data:"):
		err = a.readInline(cmp.Or(f["data"], address))
	case address != "":
		err = a.readURL(address)
	default:
		a.readReference(f)
		if find != nil {
			err = find(a)
		}
	}
	if err == nil {
		return a, nil
	}
	invalid := asProblem(err)
	subject := "an attachment"
	if name := cmp.Or(a.Path, a.URL, a.Name); name != "" {
		subject = "the attachment " + Quote(name)
	}
	return nil, problem.New("has "+subject+", which "+invalid.Cause, invalid.Fix)
}

// asProblem returns the first problem in err. Any other error becomes one.
func asProblem(err error) problem.Problem {
	var problems problem.List
	problems.Add(err)
	return problems[0]
}

// readInline takes a data URL or bare base64. The text stays in the case's fields, so the bytes are not kept as well.
func (a *Attachment) readInline(text string) error {
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ",")
	}
	a.Load = func() ([]byte, error) {
		// YAML folds long lines into spaces, and some encoders leave the padding out.
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.ReplaceAll(text, " ", ""), "=\r\n"))
	}
	data, err := a.Load()
	if err != nil {
		return problem.New("is not valid base64", "encode it again, or "+partExample)
	}
	return a.Measure(data)
}

func (a *Attachment) readURL(address string) error {
	a.URL = address
	if _, ok := ParseHTTPURL(address); !ok {
		return problem.New("is not an http, https or data URL", "for a file on this machine, "+partExample)
	}
	a.Name, a.MediaType = cmp.Or(a.Name, urlFileName(address)), cmp.Or(mediaTypeByName(urlFileName(address)), a.MediaType)
	return nil
}

// readReference reads a part that names a file by its path, with the hash and dimensions that a run file adds.
func (a *Attachment) readReference(f filePart) {
	number := func(key string) int {
		n, _ := strconv.Atoi(f[key])
		return n
	}
	a.Path = strings.ReplaceAll(strings.TrimSpace(f["path"]), `\`, "/")
	a.Name, a.MediaType = cmp.Or(a.Name, a.Path[strings.LastIndex(a.Path, "/")+1:]), cmp.Or(f["media_type"], a.MediaType)
	a.AttachmentInfo = AttachmentInfo{
		SHA256: f["sha256"], Size: number("size"), Width: number("width"), Height: number("height"), Pages: number("pages"),
	}
}

// parseAttachments returns a message, or a tool_result part, with an *Attachment in place of each
// image and file in its content. It does not modify its argument.
func (p *caseParser) parseAttachments(holder any, fromTool bool) (any, error) {
	fields, _ := holder.(map[string]any)
	parts, _ := fields["content"].([]any)
	if isSurelyAttachment(fields["content"]) {
		parts = []any{fields["content"]}
	}
	// A tool may well answer with a JSON list.
	isData := func(part any) bool { return !isTextPart(part) && !isSurelyAttachment(part) }
	if parts == nil || fromTool && slices.ContainsFunc(parts, isData) {
		return holder, nil
	}
	before := len(p.attachments)
	parts = slices.Clone(parts)
	for i, part := range parts {
		var err error
		inner, _ := part.(map[string]any)
		if f := parseFilePart(part); f != nil && (len(f.sourceKeys()) > 0 || !isScalar(inner["text"])) {
			parts[i], err = p.addAttachment(f)
		} else if inner["type"] == "tool_result" {
			parts[i], err = p.parseAttachments(part, true)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(p.attachments) == before {
		return holder, nil
	}
	fields = maps.Clone(fields)
	fields["content"] = parts
	return fields, nil
}

func (p *caseParser) addAttachment(f filePart) (*Attachment, error) {
	a, err := f.attachment(p.find)
	if err != nil {
		return nil, err
	}
	p.attachments = append(p.attachments, a)
	if p.attachedSize += a.Size; p.attachedSize > MaxCaseAttachmentsSize {
		return nil, problem.New(fmt.Sprintf("takes the case's attachments past %d MiB, the limit for a case", MaxCaseAttachmentsSize>>20),
			"scale the images down, or split the case")
	}
	return a, nil
}

func isTextPart(part any) bool {
	fields, _ := part.(map[string]any)
	return fields["type"] == "text"
}

// HasStrayAttachment reports whether the input has an image or file part outside any message. Such an input is sent as JSON text.
func (c *Case) HasStrayAttachment() bool {
	input := c.Fields["input"]
	if text, isText := input.(string); isText {
		// This is how a table's cell holds it.
		if !strings.Contains(text, `"type"`) || json.Unmarshal([]byte(text), &input) != nil {
			return false
		}
	}
	parts, _ := input.([]any)
	return isSurelyAttachment(input) || slices.ContainsFunc(parts, isSurelyAttachment)
}
