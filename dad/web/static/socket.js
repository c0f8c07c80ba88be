export const SHUT_OUT = 4401;

export function connect(path) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket/${path}`);
  socket.binaryType = "arraybuffer";
  return socket;
}
