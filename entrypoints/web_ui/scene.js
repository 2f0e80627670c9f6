// Renders the robot's capsules on a 2D canvas: the orthographic projection of a capsule is a line with round caps.
// This avoids WebGL, whose software fallback would occupy a whole CPU core during training.

const ORBIT = { yaw: 0.72, pitch: 0.16, centre: [0.1, -0.02, 0.28], height: 0.72 }; // rad and m
const FRONT = { yaw: 0, pitch: 0, centre: [0, -0.03, 0.37], height: 0.58 }; // maps the pointer to the hand's y and z
const CUP_SEGMENT_COUNT = 20;
const TRAIL_LENGTH = 14; // frames
const DRAG_INTERVAL = 40; // ms between drag events while the pointer is pressed

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const transformPoint = (pose, point) => [0, 4, 8].map((row) => dot(pose.slice(row, row + 3), point) + pose[row + 3]);
const sampleCircle = (radius, z, count) =>
  Array.from({ length: count }, (_, i) => (2 * Math.PI * i) / count).map((a) => [radius * Math.cos(a), radius * Math.sin(a), z]);

function mixColours(colour, other, fraction) {
  const channel = (hex, i) => parseInt(hex.slice(1 + 2 * i, 3 + 2 * i), 16);
  return `rgb(${[0, 1, 2].map((i) => Math.round((1 - fraction) * channel(colour, i) + fraction * channel(other, i)))})`;
}

// Strokes from edge to highlight: width fraction, offset towards the light, colour.
const computeShades = (colour) => [
  [1, 0, mixColours(colour, "#1b2a44", 0.3)],
  [0.88, 0.08, mixColours(colour, "#1b2a44", 0.11)],
  [0.66, 0.2, mixColours(colour, "#ffffff", 0.04)],
  [0.26, 0.42, mixColours(colour, "#ffffff", 0.3)],
];

class Camera {
  constructor({ yaw, pitch, centre, height }, canvas) {
    this.towards = [Math.cos(pitch) * Math.cos(yaw), Math.cos(pitch) * Math.sin(yaw), Math.sin(pitch)];
    this.right = [-Math.sin(yaw), Math.cos(yaw), 0];
    this.up = [-Math.sin(pitch) * Math.cos(yaw), -Math.sin(pitch) * Math.sin(yaw), Math.cos(pitch)];
    this.scale = Math.min(canvas.clientHeight, canvas.clientWidth) / height; // px per m
    this.middle = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    this.centre = centre;
  }

  // Return x and y in px, and the depth towards the camera in m.
  projectPoint(point) {
    const from = point.map((value, i) => value - this.centre[i]);
    const [x, y] = this.middle;
    return [x + this.scale * dot(from, this.right), y - this.scale * dot(from, this.up), dot(from, this.towards)];
  }
}

function tracePath(context, points) {
  context.beginPath();
  points.forEach(([x, y]) => context.lineTo(x, y));
}

function drawRod(context, [from, to], radius, rod) {
  for (const [fraction, shift, colour] of (rod.shades ??= computeShades(rod.colour))) {
    const offset = 0.7 * shift * radius;
    tracePath(context, [from, [to[0] + 0.01, to[1]]].map(([x, y]) => [x - offset, y - offset]));
    Object.assign(context, { lineWidth: 2 * radius * fraction, strokeStyle: colour });
    context.stroke();
  }
}

function drawCupSegment(context, corners, colour) {
  tracePath(context, corners);
  context.fillStyle = colour;
  context.fill();
  Object.assign(context, { lineWidth: 2, strokeStyle: "#1d7fb8" });
  for (const edge of [corners.slice(0, 2), corners.slice(2)]) {
    tracePath(context, edge);
    context.stroke();
  }
}

function drawMarker(context, [x, y], radius, colour, fill) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { lineWidth: 3, strokeStyle: colour, fillStyle: fill });
  context.fill();
  context.stroke();
}

// Yield [depth, paint] for each shape, for the painter's algorithm.
function* iterateShapes(context, camera, { parts, cup }, poses) {
  for (const [index, { name, rods }] of parts.entries()) {
    const projectPoint = (point) => camera.projectPoint(transformPoint(poses[index], point));
    for (const rod of rods) {
      const ends = rod.ends.map(projectPoint);
      yield [(ends[0][2] + ends[1][2]) / 2 + 0.3 * rod.radius, () => drawRod(context, ends, camera.scale * rod.radius, rod)];
    }
    if (name !== "cup") continue;
    const [base, rim] = [sampleCircle(cup.base, 0, CUP_SEGMENT_COUNT).map(projectPoint), sampleCircle(cup.rim, cup.height, CUP_SEGMENT_COUNT).map(projectPoint)];
    for (let i = 0; i < CUP_SEGMENT_COUNT; i++) {
      const next = (i + 1) % CUP_SEGMENT_COUNT;
      const corners = [base[i], base[next], rim[next], rim[i]];
      yield [(corners[0][2] + corners[2][2]) / 2, () => drawCupSegment(context, corners, "#3d9fd63d")];
    }
  }
}

export default {
  template: `<canvas role="img" aria-label="The robot, its cup and the ball"
    @pointerdown="handlePointerDown" @pointermove="handlePointerMove"
    @pointerup="handlePointerUp" @pointercancel="handlePointerUp"></canvas>`,
  mounted() {
    Object.assign(this, { orbit: { ...ORBIT }, trail: [], redrawPending: false });
    this.resizeObserver = new ResizeObserver(() => this.redraw());
    this.resizeObserver.observe(this.$el);
  },
  unmounted() {
    this.resizeObserver.disconnect();
    clearTimeout(this.nextFrame);
    this.handlePointerUp();
  },
  methods: {
    show(animation, model) {
      clearTimeout(this.nextFrame);
      this.model = model ?? this.model;
      this.grip = animation.grip;
      this.$el.dataset.dragging = Boolean(animation.grip);
      if (!animation.grip) this.dragTarget = null;
      if (animation.frames.length > 1 || model) this.trail = [];
      const ball = this.model.parts.findIndex(({ name }) => name === "ball");
      const showFrame = (index) => {
        this.poses = animation.frames[index];
        this.trail = [...this.trail.slice(1 - TRAIL_LENGTH), transformPoint(this.poses[ball], [0, 0, 0])];
        this.redraw();
        if (index + 1 < animation.frames.length) this.nextFrame = setTimeout(showFrame, 1000 / animation.rate, index + 1);
      };
      showFrame(0);
    },
    redraw() {
      if (this.redrawPending || !this.poses) return;
      this.redrawPending = true;
      requestAnimationFrame(() => this.draw());
    },
    draw() {
      this.redrawPending = false;
      const canvas = this.$el;
      const size = [canvas.clientWidth, canvas.clientHeight].map((length) => Math.round(length * devicePixelRatio));
      if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
      const context = canvas.getContext("2d", { alpha: false });
      const camera = (this.camera = new Camera(this.grip ? FRONT : this.orbit, canvas));
      context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      Object.assign(context, { lineCap: "round", fillStyle: "#eaeff6" });
      context.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
      tracePath(context, sampleCircle(0.33, 0, 48).map(([x, y]) => camera.projectPoint([x + 0.08, y, 0])));
      context.fillStyle = "#d9e0eb";
      context.fill();
      [...iterateShapes(context, camera, this.model, this.poses)].sort((a, b) => a[0] - b[0]).forEach(([, paint]) => paint());
      tracePath(context, this.trail.map((point) => camera.projectPoint(point)));
      Object.assign(context, { lineWidth: 2, strokeStyle: "#f2261f38" });
      context.stroke();
      if (this.grip) {
        drawMarker(context, camera.projectPoint(this.grip.hint), 17, "#23926b", "#23926b26");
        drawMarker(context, camera.projectPoint(this.grip.hand), 8, "#ffffff", "#e0781f");
      }
    },
    handlePointerDown(event) {
      this.$el.setPointerCapture(event.pointerId);
      this.pointer = [event.clientX, event.clientY];
      clearInterval(this.dragTimer);
      if (!this.grip) return;
      this.dragTarget = this.grip.hand.slice(1); // drags are relative, so the arm does not jump to the pointer
      this.dragTimer = setInterval(() => this.dragTarget && this.$emit("drag", ...this.dragTarget), DRAG_INTERVAL);
    },
    handlePointerMove(event) {
      if (!this.pointer) return;
      const [right, down] = [event.clientX - this.pointer[0], event.clientY - this.pointer[1]];
      this.pointer = [event.clientX, event.clientY];
      if (this.dragTarget) {
        this.dragTarget = [this.dragTarget[0] + right / this.camera.scale, this.dragTarget[1] - down / this.camera.scale];
      } else if (!this.grip) {
        this.orbit.yaw -= right / 150;
        this.orbit.pitch = Math.min(Math.max(this.orbit.pitch + down / 150, 0), 1.4);
        this.redraw();
      }
    },
    handlePointerUp() {
      clearInterval(this.dragTimer);
      this.pointer = this.dragTarget = null;
    },
  },
};
