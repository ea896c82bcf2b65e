-- For wrk: every request is a different delivery, signed beforehand.
-- The first line of the file is the part of the body that they share; each other line is a signature and the rest.
local shared, deliveries, sent = nil, {}, 0

function init(args)
  local lines = io.lines(args[1])
  shared = lines()
  for line in lines do deliveries[#deliveries + 1] = line end
end

function request()
  sent = sent + 1
  local line = deliveries[(sent - 1) % #deliveries + 1]
  local rest = line:sub(65)
  return "POST /webhook HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: wrk\r\nAccept: */*\r\n"
    .. "Content-Type: application/json\r\nX-GitHub-Event: pull_request\r\nX-GitHub-Delivery: " .. line:sub(1, 36)
    .. "\r\nX-Hub-Signature-256: sha256=" .. line:sub(1, 64)
    .. "\r\nContent-Length: " .. (#shared + #rest) .. "\r\n\r\n" .. shared .. rest
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration, failed, latency:percentile(99))
end
