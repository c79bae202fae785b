// Drops mixed shapes into a pit that a hinged paddle stirs, and casts rays through the heap.
//
// Prints a hash of every position and hit, which a correct build reproduces bit for bit.
// Usage: bullet STEPS

#include <btBulletDynamicsCommon.h>

#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kSide = 5, kLayers = 4;
constexpr float kPit = 6;

std::uint64_t hash = 0;

void mix(const btVector3 &point) {
  for (int axis = 0; axis < 3; ++axis)
    hash = hash * 1000003 + std::bit_cast<std::uint32_t>(point[axis]);
}

btTransform at(const btVector3 &origin) { return btTransform(btQuaternion::getIdentity(), origin); }

btRigidBody *add(btDynamicsWorld &world, btCollisionShape *shape, float mass, btVector3 origin) {
  btVector3 inertia(0, 0, 0);
  if (mass > 0)
    shape->calculateLocalInertia(mass, inertia);
  auto *body = new btRigidBody(mass, new btDefaultMotionState(at(origin)), shape, inertia);
  world.addRigidBody(body);
  return body;
}

// A shallow funnel of four triangles, with a wall on each side and a floor for what slips through.
void addPit(btDynamicsWorld &world) {
  const btVector3 rim[] = {{kPit, 1, kPit}, {kPit, 1, -kPit}, {-kPit, 1, -kPit}, {-kPit, 1, kPit}};
  auto *mesh = new btTriangleMesh;
  for (int side = 0; side < 4; ++side) {
    const btVector3 &from = rim[side], &to = rim[(side + 1) % 4];
    mesh->addTriangle({0, 0, 0}, from, to);
    btVector3 inward = (-(from + to) * btVector3(1, 0, 1)).normalized();
    add(world, new btStaticPlaneShape(inward, -kPit), 0, {0, 0, 0});
  }
  add(world, new btBvhTriangleMeshShape(mesh, true), 0, {0, 0, 0});
  add(world, new btStaticPlaneShape({0, 1, 0}, -0.5f), 0, {0, 0, 0});
}

void addPaddle(btDynamicsWorld &world) {
  btRigidBody *paddle = add(world, new btBoxShape({3, 0.4f, 0.2f}), 50, {0, 1.2f, 0});
  paddle->setActivationState(DISABLE_DEACTIVATION);
  auto *hinge = new btHingeConstraint(*paddle, btVector3(0, 0, 0), btVector3(0, 1, 0));
  hinge->enableAngularMotor(true, 1, 100);
  world.addConstraint(hinge);
}

btCollisionShape *dumbbell() {
  auto *shape = new btCompoundShape;
  shape->addChildShape(at({0, 0, 0}), new btCylinderShapeX({0.3f, 0.1f, 0.1f}));
  for (float end : {-0.35f, 0.35f})
    shape->addChildShape(at({end, 0, 0}), new btSphereShape(0.25f));
  return shape;
}

btCollisionShape *wedge() {
  auto *shape = new btConvexHullShape;
  for (float z : {-0.4f, 0.4f})
    for (btVector3 corner : {btVector3(-0.4f, -0.3f, z), {0.4f, -0.3f, z}, {0, 0.4f, z}})
      shape->addPoint(corner);
  return shape;
}

void addHeap(btDynamicsWorld &world) {
  btCollisionShape *shapes[] = {new btBoxShape({0.4f, 0.3f, 0.5f}),
                                new btSphereShape(0.45f),
                                new btCapsuleShape(0.25f, 0.6f),
                                new btConeShape(0.4f, 0.9f),
                                new btCylinderShape({0.4f, 0.3f, 0.4f}),
                                dumbbell(),
                                wedge()};
  for (int body = 0; body < kSide * kSide * kLayers; ++body) {
    btVector3 cell(body % kSide - kSide / 2, 2 + body / (kSide * kSide),
                   body / kSide % kSide - kSide / 2);
    add(world, shapes[body % 7], 1, cell * 1.3f);
  }
}

void castRays(const btDynamicsWorld &world) {
  for (float x = -4; x <= 4; ++x) {
    btVector3 from(x, 20, x / 2), to(-x / 2, -1, x);
    btCollisionWorld::ClosestRayResultCallback ray(from, to);
    world.rayTest(from, to, ray);
    if (ray.hasHit())
      mix(ray.m_hitPointWorld);
  }
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  btDefaultCollisionConfiguration configuration;
  btCollisionDispatcher dispatcher(&configuration);
  btDbvtBroadphase broadphase;
  btSequentialImpulseConstraintSolver solver;
  btDiscreteDynamicsWorld world(&dispatcher, &broadphase, &solver, &configuration);
  addPit(world);
  addPaddle(world);
  addHeap(world);

  for (int steps = std::atoi(argv[1]); steps > 0; --steps) {
    world.stepSimulation(1.0f / 60, 0);
    castRays(world);
  }

  int escaped = 0;
  for (int body = 0; body < world.getNumCollisionObjects(); ++body) {
    const btVector3 &origin =
        world.getCollisionObjectArray()[body]->getWorldTransform().getOrigin();
    escaped += !(origin.y() > -1 && origin.length() < 3 * kPit);
    mix(origin);
  }
  std::printf("escaped: %d, hash: %016llx\n", escaped, static_cast<unsigned long long>(hash));
}
