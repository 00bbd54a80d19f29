version: v2
lint:
  use:
    - STANDARD
  # Every streaming call speaks the same protocol, so they share their two messages.
  except:
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
