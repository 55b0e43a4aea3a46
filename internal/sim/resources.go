package sim

import (
	"cmp"
	"fmt"
	"strings"
)

// resourcesOf names what a call acts on, as a policy's Resource element must.
func (s *Server) resourcesOf(r *request) []string {
	var arn string
	switch r.Service {
	case "cloudformation":
		arn = s.cloudFormationResource(r)
	case "s3":
		arn = "arn:" + partition(r.Region) + ":s3:::" + strings.Trim(r.http.URL.Path, "/")
	case "sns":
		arn = topicOf(r)
	case "securityhub":
		arn = fmt.Sprintf("arn:%s:securityhub:%s:%s:product/%[3]s/default", partition(r.Region), r.Region, r.Account)
	case "sqs":
		arn = queueARN(r)
	case "kms":
		arn = fmt.Sprintf("arn:%s:kms:%s:%s:key/%s", partition(r.Region), r.Region, r.Account, r.input.KeyID)
	case "lambda":
		if strings.Contains(r.http.URL.Path, "/functions/") {
			arn = functionARN(place{r.Account, r.Region}, r.function())
		}
	case "sts":
		arn = r.form.Get("RoleArn")
	case "states":
		arn = cmp.Or(r.input.StateMachineARN, r.input.ExecutionARN)
	case "ssm":
		r.Decrypts = r.input.WithDecryption
		names := r.input.Names
		if r.input.Name != "" {
			names = []string{r.input.Name}
		}
		return convert(names, func(selector string) string {
			name, _ := splitSelector(selector)
			return parameterARN(r, name)
		})
	}
	if arn == "" {
		return nil
	}
	return []string{arn}
}

func (s *Server) cloudFormationResource(r *request) string {
	prefix := fmt.Sprintf("arn:%s:cloudformation:%s:%s:", partition(r.Region), r.Region, r.Account)
	if name := r.form.Get("StackSetName"); name != "" {
		if set, fault := s.findStackSet(r); fault == nil {
			return set.arn()
		}
		return prefix + "stackset/" + name + ":*"
	}
	name := r.form.Get("StackName")
	if name == "" || strings.HasPrefix(name, "arn:") {
		return name
	}
	return prefix + "stack/" + name + "/*"
}
