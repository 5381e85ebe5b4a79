package dev.sluice.errors;

/** The account is out of credit or at a spending cap, whatever the status. Never retried. */
public final class BillingException extends ApiException {
  private static final long serialVersionUID = 1L;

  BillingException(String message, Details details) {
    super(ErrorKind.BILLING, message, details);
  }
}
