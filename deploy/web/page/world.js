// An island with a lighthouse, a ring of arches and some trees, in about twenty draw calls.
import * as THREE from "./three/three.module.js";

export const ISLAND_RADIUS_M = 38;

const HORIZON = "#ffd9b0";
const ARCHES = 12;
const PATH_RADIUS_M = 16;

export function buildWorld() {
  const scene = new THREE.Scene();
  scene.fog = new THREE.Fog(HORIZON, 35, 230);
  const sun = new THREE.DirectionalLight("#fff0d8", 2.2);
  sun.position.set(-3, 3, 4);
  return scene.add(
    sun,
    new THREE.HemisphereLight("#cfe8ff", "#58704a", 1.5),
    sky(),
    ...ground(),
    ...lighthouse(),
    ...arches(),
    ...nature(),
  );
}

function sky() {
  const dome = new THREE.SphereGeometry(320, 24, 32);
  const { position } = dome.attributes;
  const colours = Array.from({ length: position.count }, (_, i) => {
    const height = Math.max(position.getY(i) / 320, 0);
    return new THREE.Color(HORIZON)
      .lerp(new THREE.Color("#3f8fd6"), Math.min(2.2 * height, 1))
      .toArray();
  });
  dome.setAttribute("color", new THREE.Float32BufferAttribute(colours.flat(), 3));
  return new THREE.Mesh(
    dome,
    new THREE.MeshBasicMaterial({ vertexColors: true, side: THREE.BackSide, fog: false }),
  );
}

function ground() {
  const disc = (inner, outer, colour) =>
    solid(new THREE.RingGeometry(inner, outer, 56).rotateX(-Math.PI / 2), colour);
  const rings = [
    [0, 4.5, "#c9bfa9"],
    [4.5, PATH_RADIUS_M - 1.5, "#7fb069"],
    [PATH_RADIUS_M - 1.5, PATH_RADIUS_M + 1.5, "#dcc79a"],
    [PATH_RADIUS_M + 1.5, ISLAND_RADIUS_M - 3, "#74a862"],
    [ISLAND_RADIUS_M - 3, ISLAND_RADIUS_M + 3, "#ecd9a8"],
    [ISLAND_RADIUS_M + 3, 315, "#2a9db5"],
  ];
  return rings.map((ring) => disc(...ring));
}

function lighthouse() {
  const bands = [0, 1, 2, 3].map((i) =>
    solid(
      new THREE.CylinderGeometry(1.55 - 0.15 * i, 1.7 - 0.15 * i, 2, 14),
      i % 2 ? "#d9534f" : "#f7f3ea",
    ).translateY(1 + 2 * i),
  );
  const lamp = new THREE.Mesh(
    new THREE.CylinderGeometry(0.8, 0.8, 1.1, 10),
    new THREE.MeshBasicMaterial({ color: "#ffe28a" }),
  );
  return [
    ...bands,
    lamp.translateY(8.55),
    solid(new THREE.ConeGeometry(1.4, 1.2, 14), "#31485a").translateY(9.7),
  ];
}

function arches() {
  const places = Array.from({ length: ARCHES }, (_, i) => ({
    angle: (2 * Math.PI * (i + 0.5)) / ARCHES,
    radius: PATH_RADIUS_M,
    size: 1,
  }));
  return [
    many(
      new THREE.TorusGeometry(2.4, 0.22, 6, 14, Math.PI).scale(1, 1.6, 1),
      ["#f7f3ea", "#ef8354"],
      places,
    ),
  ];
}

function nature() {
  // The golden angle spreads things evenly, with no need for chance.
  const spread = (count, inner, outer) =>
    Array.from({ length: count }, (_, i) => ({
      angle: 2.39996 * i + inner,
      radius: Math.sqrt(inner ** 2 + ((outer ** 2 - inner ** 2) * i) / count),
      size: 0.7 + ((i * 0.618) % 0.7),
    }));
  const trees = spread(90, PATH_RADIUS_M + 4.5, ISLAND_RADIUS_M - 4);
  const flowers = [
    ...spread(260, 5, PATH_RADIUS_M - 2),
    ...spread(400, PATH_RADIUS_M + 2, ISLAND_RADIUS_M - 4),
  ];
  return [
    many(new THREE.CylinderGeometry(0.16, 0.24, 1.6, 6).translate(0, 0.8, 0), ["#7a5539"], trees),
    many(
      new THREE.ConeGeometry(1.4, 4, 7).translate(0, 3.4, 0),
      ["#2f7d55", "#3f9464", "#27694d"],
      trees,
    ),
    many(
      new THREE.OctahedronGeometry(0.09).translate(0, 0.1, 0),
      ["#ffffff", "#ffd166", "#f28ab2"],
      flowers,
    ),
    many(
      new THREE.IcosahedronGeometry(0.8),
      ["#9aa3a8", "#848e94"],
      spread(30, ISLAND_RADIUS_M + 1, ISLAND_RADIUS_M + 6),
    ),
    many(new THREE.ConeGeometry(26, 22, 6), ["#5b7f95"], spread(11, 130, 200)),
  ];
}

function solid(geometry, color) {
  return new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color, flatShading: true }));
}

function many(geometry, colours, places) {
  const mesh = new THREE.InstancedMesh(
    geometry,
    new THREE.MeshLambertMaterial({ flatShading: true }),
    places.length,
  );
  places.forEach(({ angle, radius, size }, i) => {
    const one = new THREE.Object3D().rotateY(angle).translateX(radius);
    one.scale.setScalar(size);
    one.updateMatrix();
    mesh.setMatrixAt(i, one.matrix);
    mesh.setColorAt(i, new THREE.Color(colours[i % colours.length]));
  });
  return mesh;
}
