// Hands control back to the LMS: a deep-linking answer, or the end of a registration.

document.querySelector("form[data-send-at-once]")?.submit();

const closer = document.querySelector("[data-close-registration]");
closer?.addEventListener("click", () => {
  (window.opener || window.parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
});
