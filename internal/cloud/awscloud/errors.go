package awscloud

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"driftsweep/internal/cloud"
)

var deniedAction = regexp.MustCompile(`not authorized to perform:? ([\w-]+:\w+)`)

// Explain turns an SDK error into one line without request ids, so that one cause reads the same everywhere.
func Explain(action string, err error) *cloud.Error {
	var api smithy.APIError
	if !errors.As(err, &api) {
		return explainTransport(action, err)
	}
	code, message := api.ErrorCode(), strings.Join(strings.Fields(api.ErrorMessage()), " ")
	cause := causeOf(code, message)
	var response *smithyhttp.ResponseError
	if isThrottle(err) || errors.As(err, &response) && response.HTTPStatusCode() >= http.StatusInternalServerError {
		cause = cloud.Transient
	}
	switch cause {
	case cloud.Denied:
		// Detection calls other APIs with our rights, so the action that was denied may not be the one called.
		if named := deniedAction.FindStringSubmatch(message); named != nil {
			action = named[1]
		}
		text := "not allowed to call " + action + " (AccessDenied)"
		for _, policy := range []string{"service control policy", "permissions boundary"} {
			if strings.Contains(message, policy) {
				text += ": blocked by a " + policy
			}
		}
		return &cloud.Error{Cause: cause, Text: text}
	case cloud.BadCredentials:
		if !strings.HasPrefix(code, "Expired") {
			return &cloud.Error{Cause: cause, Text: "the credentials are not valid, or the Region is not enabled (" + code + ")"}
		}
		return &cloud.Error{Cause: cause, Text: "the credentials have expired (" + code + ")"}
	}
	return &cloud.Error{Cause: cause, Text: strings.TrimSuffix(action+": "+code+": "+message, ": ")}
}

func causeOf(code, message string) cloud.Cause {
	switch code {
	case "AccessDenied", "AccessDeniedException", "AuthorizationError", "KMSAccessDenied", "UnauthorizedOperation":
		return cloud.Denied
	case "InvalidClientTokenId", "UnrecognizedClientException", "SignatureDoesNotMatch", "AuthFailure", "InvalidAccessKeyId",
		"ExpiredToken", "ExpiredTokenException":
		return cloud.BadCredentials
	case "OperationInProgressException":
		return cloud.Busy
	case "StackSetNotFoundException", "StackInstanceNotFoundException", "ExecutionDoesNotExist", "StateMachineDoesNotExist",
		"NoSuchEntity", "NoSuchBucket", "NoSuchHostedZone", "NotFound", "NotFoundException", "ResourceNotFoundException",
		"QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue", "InvalidGroup.NotFound":
		return cloud.Gone
	case "TypeNotFoundException", "UnsupportedActionException":
		return cloud.Unsupported
	case "OperationNotFoundException":
		return cloud.NoSuchOperation
	case "RequestTimeout", "RequestTimeoutException":
		return cloud.Transient
	case "ValidationError":
		// This one code covers every refusal of the stack API, so the message has to be read.
		switch missing := strings.Contains(message, "does not exist"); {
		case missing && strings.Contains(message, "drift detection result"):
			return cloud.NoSuchOperation
		case missing && strings.HasPrefix(message, "Stack"), strings.Contains(message, "[DELETE_COMPLETE]"):
			return cloud.Gone
		case strings.Contains(message, "is not supported for ResourceType"):
			return cloud.Unsupported
		case strings.Contains(message, "already in progress"), strings.Contains(message, "_IN_PROGRESS"):
			return cloud.Busy
		}
	}
	return cloud.Refused
}

func explainTransport(action string, err error) *cloud.Error {
	var (
		lookup    *net.DNSError
		request   *url.Error
		operation *smithy.OperationError
		invalid   smithy.InvalidParamsError
	)
	switch text := err.Error(); {
	case strings.Contains(text, "get identity"), strings.Contains(text, "get credentials"):
		return &cloud.Error{Cause: cloud.BadCredentials, Text: "the credentials could not be renewed"}
	case errors.As(err, &invalid):
		return &cloud.Error{Cause: cloud.Refused, Text: action + ": " + strings.Join(strings.Fields(invalid.Error()), " ")}
	case errors.As(err, &lookup) && lookup.IsNotFound:
		return &cloud.Error{Cause: cloud.Refused, Text: "there is no host " + lookup.Name + ": check the Region's name, and the network"}
	case errors.As(err, &request):
		return &cloud.Error{Cause: cloud.Transient, Text: action + ": cannot reach AWS: " + request.Err.Error()}
	case errors.As(err, &operation):
		err = operation.Err
	}
	return &cloud.Error{Cause: cloud.Transient, Text: action + ": " + err.Error()}
}

func isThrottle(err error) bool {
	var api smithy.APIError
	if !errors.As(err, &api) {
		return false
	}
	_, listed := awsretry.DefaultThrottleErrorCodes[api.ErrorCode()]
	return listed || slices.Contains([]string{"Throttled", "KMSThrottling"}, api.ErrorCode())
}
