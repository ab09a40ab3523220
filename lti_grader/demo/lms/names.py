"""Claim names and scopes from the LTI specifications."""

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING = "https://purl.imsglobal.org/spec/lti-dl/claim/"
AGS = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
NRPS = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
TOOL_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-tool-configuration"
PLATFORM_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-platform-configuration"
VOCABULARY = "http://purl.imsglobal.org/vocab/lis/v2/"

MANAGE_COLUMNS = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
READ_COLUMNS = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem.readonly"
READ_RESULTS = "https://purl.imsglobal.org/spec/lti-ags/scope/result.readonly"
POST_SCORES = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
READ_ROSTER = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
GRADE_SCOPES = (MANAGE_COLUMNS, READ_COLUMNS, READ_RESULTS, POST_SCORES)
ALL_SCOPES = (*GRADE_SCOPES, READ_ROSTER)
