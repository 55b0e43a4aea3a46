package sim

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// request is a call with its parameters. Query calls fill form and JSON calls fill input.
type request struct {
	Call
	http  *http.Request
	body  []byte
	form  url.Values
	input jsonInput
	now   time.Time
	// omit is how many items a fault takes out of the answer's list.
	omit int
}

// jsonInput has the parameters of every JSON action. Step Functions spells its own in lower camel case.
type jsonInput struct {
	NextToken        string
	MaxResults       int
	ParentID         string
	Name             string
	Names            []string
	WithDecryption   bool
	LookupAttributes []struct{ AttributeKey, AttributeValue string }
	StartTime        float64
	EndTime          float64
	StateMachineARN  string
	ExecutionARN     string
	StatusFilter     string
	Input            string
	TypeName         string
	Identifier       string
	PatchDocument    string
	QueueURL         string
	MessageBody      string
	DelaySeconds     int
	TargetARN        string
	KeyID            string
	Attributes       map[string]string
}

func (r *request) isQuery() bool {
	return r.http.Header.Get("X-Amz-Target") == "" && slices.Contains([]string{"cloudformation", "sts", "sns", "iam", "ec2"}, r.Service)
}

func parseRequest(h *http.Request) (*request, error) {
	_, credential, _ := strings.Cut(h.Header.Get("Authorization"), "Credential=")
	scope := strings.SplitN(credential, "/", 5)
	if len(scope) < 5 {
		return nil, errors.New("this is a simulated AWS endpoint, and the request is not signed")
	}
	r := &request{http: h, Call: Call{AccessKey: scope[0], Region: scope[2], Service: scope[3]}}
	if r.Service == "cloudcontrolapi" {
		// That is its name in IAM.
		r.Service = "cloudformation"
	}
	var err error
	if h.Body != nil {
		if r.body, err = io.ReadAll(h.Body); err != nil {
			return nil, err
		}
	}
	switch {
	case r.Service == "s3":
		r.Action = s3Action(h)
	case r.isQuery():
		r.form, err = url.ParseQuery(string(r.body))
		r.Action = r.form.Get("Action")
	default:
		target := h.Header.Get("X-Amz-Target")
		r.Action = cmp.Or(target[strings.LastIndex(target, ".")+1:], restAction(h.URL.Path))
		if len(r.body) > 0 {
			err = json.Unmarshal(r.body, &r.input)
		}
	}
	return r, err
}

var restActions = map[string]string{
	"/findings/import":               "BatchImportFindings",
	"/listRegions":                   "ListRegions",
	"/2016-08-19/account-settings":   "GetAccountSettings",
	"/2015-03-31/functions/*":        "GetFunction",
	"/2015-03-31/functions/*/policy": "GetPolicy",
	"/2021-10-31/functions/*/url":    "GetFunctionUrlConfig",
	"/2013-04-01/hostedzonesbyname":  "ListHostedZonesByName",
	"/2013-04-01/hostedzone/*/rrset": "ListResourceRecordSets",
}

func restAction(address string) string {
	for pattern, action := range restActions {
		if matched, _ := path.Match(pattern, strings.TrimSuffix(address, "/")); matched {
			return action
		}
	}
	return ""
}

// verbatim is a reply that is sent as it is.
type verbatim []byte

// wholeXML is for the services that put no envelope around a reply.
func wholeXML(reply any) verbatim {
	body, _ := xml.Marshal(reply)
	return body
}

// members reads a Query protocol list.
func (r *request) members(name string) []string {
	var list []string
	for i := 1; r.form.Has(fmt.Sprintf("%s.member.%d", name, i)); i++ {
		list = append(list, r.form.Get(fmt.Sprintf("%s.member.%d", name, i)))
	}
	return list
}

func writeReply(w http.ResponseWriter, r *request, reply any) {
	if body, ok := reply.(verbatim); ok {
		_, _ = w.Write(body)
		return
	}
	if !r.isQuery() {
		w.Header().Set("Content-Type", "application/x-amz-json-1.1")
		_ = json.NewEncoder(w).Encode(reply)
		return
	}
	w.Header().Set("Content-Type", "text/xml")
	fmt.Fprintf(w, "<%sResponse>", r.Action)
	_ = xml.NewEncoder(w).EncodeElement(reply, xml.StartElement{Name: xml.Name{Local: r.Action + "Result"}})
	fmt.Fprintf(w, "<ResponseMetadata><RequestId>%s</RequestId></ResponseMetadata></%sResponse>", requestID, r.Action)
}

const requestID = "00000000-0000-0000-0000-000000000000"

func (s *Server) writeFault(w http.ResponseWriter, r *request, fault *Fault) {
	code := fault.Code
	usesJSON := !r.isQuery() && r.Service != "s3" && r.Service != "route53"
	if (code == "Throttling" || code == "AccessDenied") && (usesJSON || s.options.Unknowns.LongErrorCodes && r.isQuery()) {
		code += "Exception"
	}
	if r.Service == "ec2" {
		code = cmp.Or(map[string]string{"Throttling": "RequestLimitExceeded", "AccessDenied": "UnauthorizedOperation"}[fault.Code], fault.Code)
	}
	if usesJSON {
		w.Header().Set("X-Amzn-ErrorType", code)
		w.WriteHeader(fault.Status)
		_ = json.NewEncoder(w).Encode(struct {
			Type    string `json:"__type"`
			Message string `json:"message"`
		}{code, fault.Message})
		return
	}
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(fault.Status)
	detail, _ := xml.Marshal(struct {
		XMLName             xml.Name `xml:"Error"`
		Type, Code, Message string
	}{Type: "Sender", Code: code, Message: fault.Message})
	if r.Service == "ec2" {
		detail = fmt.Appendf(nil, "<Response><Errors>%s</Errors><RequestID>%s</RequestID></Response>", detail, requestID)
	} else if r.Service != "s3" {
		detail = fmt.Appendf(nil, "<ErrorResponse>%s<RequestId>%s</RequestId></ErrorResponse>", detail, requestID)
	}
	_, _ = w.Write(detail)
}

// stamp is a time in a Query reply; the zero time is left out.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// epoch is a time in a JSON reply.
func epoch(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// page cuts one page from a list. A token is valid only with the parameters that produced it.
func page[T any](s *Server, r *request, list []T, largest int) ([]T, string, *Fault) {
	token, size, signature := r.input.NextToken, r.input.MaxResults, r.input.ParentID
	if r.isQuery() {
		token = r.form.Get("NextToken")
		size, _ = strconv.Atoi(r.form.Get("MaxResults"))
		others := url.Values{}
		for key, values := range r.form {
			if key != "NextToken" {
				others[key] = values
			}
		}
		signature = uuid(others.Encode())[:8]
	}
	if size < 0 || size > largest {
		return nil, "", invalid("Value '%d' at 'maxResults' failed to satisfy constraint", size)
	}
	size = min(cmp.Or(size, largest), cmp.Or(s.options.PageSize, largest))

	list = list[min(r.omit, len(list)):]

	// The token counts half steps, of which the even ones are the empty pages.
	position := 0
	if token != "" {
		number, valid := strings.CutSuffix(token, "-"+signature)
		var err error
		if position, err = strconv.Atoi(number); err != nil || !valid || position < 0 {
			return nil, "", invalid("%s is not a valid NextToken", token)
		}
	}
	if s.options.Unknowns.EmptyPages && position%2 == 0 {
		return []T{}, fmt.Sprintf("%d-%s", position+1, signature), nil
	}
	from := min(position/2, len(list))
	to := min(from+size, len(list))
	if to == len(list) {
		return list[from:to], "", nil
	}
	return list[from:to], fmt.Sprintf("%d-%s", 2*to, signature), nil
}

func convert[From, To any](list []From, each func(From) To) []To {
	out := make([]To, 0, len(list))
	for _, item := range list {
		out = append(out, each(item))
	}
	return out
}

func keep[T any](list []T, wanted func(T) bool) []T {
	var out []T
	for _, item := range list {
		if wanted(item) {
			out = append(out, item)
		}
	}
	return out
}
